import numpy as np
import pytest

from irt_core import MODELS, ItemCovariance, Items, random_items
from irt_core.covariance import parameter_labels


class Bench:
    """Forms with known constants, and estimates of them with made-up error."""

    models = (*(name for name, model in MODELS.items() if model.categorical), "mixed")

    def items(self, model, count=8, seed=0):
        if model != "mixed":
            return random_items(model, count, 4, seed)
        kinds = [("3pl", 2), ("graded", 3), ("2pno", 2), ("gpcm", 5), ("nominal", 3), ("graded", 4)]
        drawn = [random_items(kinds[j % 6][0], 1, kinds[j % 6][1], seed * count + j) for j in range(count)]
        names = {column for item in drawn for column in item.columns}
        columns = {name: [item.columns.get(name, [np.nan])[0] for item in drawn] for name in names}
        models = [item.models[0] for item in drawn]
        return Items.from_columns([f"item{j + 1}" for j in range(count)], models, columns)

    def is_rasch(self, items):
        return items.families[0].model.slope_rule == "unit"

    def before(self, items, A, B):
        """The items on the scale that A and B carry back to theirs."""
        return items.rescale(1 / A, -B / A)

    def noisy(self, items, seed, sd=0.05):
        random, params = np.random.default_rng(seed), []
        for family in items.families:
            noise = random.normal(0, sd, family.params.shape)
            noise[:, 0] *= family.model.slope_rule != "unit"
            params.append(family.params + noise)
        return items.with_params(params)

    def values(self, items, labels=None):
        labels = labels or parameter_labels(items)
        return np.array([items.columns[c][items.names.index(name)] for name, c in labels])

    def nudged(self, items, change):
        """With `change` added to the parameters, in the order of their labels."""
        columns = {column: values.copy() for column, values in items.columns.items()}
        for (name, column), amount in zip(parameter_labels(items), change, strict=True):
            columns[column][items.names.index(name)] += amount
        return Items.from_columns(items.names, items.models, columns)

    def direction(self, items, seed):
        """A random change in the parameters that are free."""
        change = np.random.default_rng(seed).normal(size=len(labels := parameter_labels(items)))
        return change * [column != "a" or not self.is_rasch(items) for _, column in labels]

    def covariance(self, items, sd=0.05):
        labels = tuple(parameter_labels(items))
        return ItemCovariance(labels, sd**2 * (0.8 * np.eye(len(labels)) + 0.2))


@pytest.fixture(scope="session")
def bench():
    return Bench()


@pytest.fixture(params=Bench.models, scope="session")
def model(request):
    return request.param


@pytest.fixture(
    params=["mean_mean", "mean_geometric_mean", "mean_sigma", "haebara", "stocking_lord"], scope="session"
)
def method(request):
    return request.param
