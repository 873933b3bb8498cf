"""Derivatives of a form's scores in its item parameters, in the order of `parameter_labels`."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from irt_core.arrays import Floats
from irt_core.curves import add_items, category_probabilities, highest_score, leaving_each_out
from irt_core.items import Items


@dataclass(frozen=True, eq=False)
class Sensitivity:
    """The equivalents' derivatives (scores, parameters) in each form's items and in the link's A and B."""

    new: Floats
    base: Floats
    link: Floats


def true_score_derivatives(items: Items, theta: Floats) -> tuple[Floats, Floats]:
    """In the parameters (abilities, parameters), and in theta (abilities,)."""
    changes = [np.arange(change.shape[1]) @ change for change in _probability_derivatives(items, theta)]
    return np.concatenate([rows[:-1] for rows in changes]).T, np.sum([rows[-1] for rows in changes], axis=0)


def distribution_derivatives(items: Items, theta: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Of the marginal distribution (scores, parameters), and of the conditional one in theta.

    The distribution is linear in any one item's probabilities, with that of the other items as coefficients.
    """
    size = highest_score(items) + 1
    by_parameter, by_theta = [], np.zeros((size, len(theta)))
    others = leaving_each_out(np.ones((1, len(theta))), category_probabilities(items, theta))
    for change, rest in zip(_probability_derivatives(items, theta), others, strict=True):
        columns = np.zeros((size, len(change) - 1))
        for score in range(change.shape[1]):
            columns[score : score + len(rest)] += rest @ (change[:-1, score] * weights).T
        by_parameter.append(columns)
        by_theta += add_items(rest, [change[-1]])
    return np.hstack(by_parameter), by_theta


def _probability_derivatives(items: Items, theta: Floats) -> Iterator[Floats]:
    """For each item, (its parameters and then theta, categories, abilities)."""
    for family in items.families:
        model, params = family.model, family.params
        working = model.gradient(params, theta) * model.probability(params, theta)[:, None]
        directions = np.concatenate([family.working_by_columns(), model.shift(params)[..., None]], axis=2)
        yield from np.einsum("mpc,mpkq->mckq", directions, working)
