"""Against the R packages plink and equateIRT."""

import numpy as np
import pytest

from irt_core import ItemCovariance, Items, Population, score_distribution
from irt_core.equating import IrtEquating, equate
from irt_core.linking import Constants, Linking, Screening, link
from irt_core.linking.constants import derived
from tests.core.reference import read_case, read_table


def read_form(shared, data, form, settings):
    table = read_table(shared, data)
    kept = (table.pop("form") == form) & ~np.isin(table["model"], settings.get("models_left_out", []))
    names, models = table.pop("item")[kept], table.pop("model")[kept]
    columns = {name: [float(cell or "nan") for cell in cells[kept]] for name, cells in table.items()}
    return Items.from_columns(names, models, columns, settings["D"])


def read_covariance(shared, name):
    table = read_table(shared, name)
    labels = tuple(tuple(label.split(":")[::-1]) for label in table.pop("parameter"))
    return ItemCovariance(labels, np.array(list(table.values())).astype(float))


def assert_table(found, expected):
    np.testing.assert_allclose(found, expected, atol=1e-3, rtol=0)


@pytest.mark.parametrize(
    "name", ["kb04_items.plink_equating_book", "kb04_items.plink_equating_normal", "dgn_items.plink_equating"]
)
def test_plink(shared, name):
    case = read_case(shared, name)
    settings, expected = case["settings"], case["results"]
    new, base = (read_form(shared, name.split(".")[0], form, settings) for form in ("new", "old"))
    people = Population.histogram(settings["theta"], settings["weights"])
    options = IrtEquating(Constants(settings["A"], settings["B"]), base_population=people, new_weight=0)

    true = equate(new, base, "true_score", options)
    assert_table(true.equivalents, expected["true_score"]["equated"])
    assert_table(true.theta, np.array(expected["recomputed"]["theta"], dtype=float))

    observed = equate(new, base, "observed_score", options).equivalents
    assert_table(observed, expected["recomputed"]["observed_score"])
    # plink forces the equivalent of 0 to 0.
    assert_table(observed[1:], expected["observed_score"]["equated"][1:])
    np.testing.assert_allclose(
        score_distribution(base, people), expected["recomputed"]["distribution_old"], 1e-6
    )


@pytest.mark.parametrize("method", ["true_score", "observed_score"])
@pytest.mark.parametrize("model", ["2pl", "3pl"])
def test_equateirt(shared, model, method):
    case = read_case(shared, f"fiveforms_{model}_items.equateirt_scores")
    settings, expected = case["settings"], case["results"][method]
    one, two = (read_form(shared, f"fiveforms_{model}_items", f"test{k}", settings) for k in (1, 2))
    of_one, of_two = (read_covariance(shared, f"fiveforms_{model}_vcov_test{k}") for k in (1, 2))
    people = Population.histogram(settings["theta"], settings["weights"])
    # The peer links test 1 to test 2's scale, but equates test 2's scores to test 1's.
    there = link(
        two, one, Linking(population=people), Screening("none"), base_covariance=of_two, new_covariance=of_one
    ).screened
    A, B = there.A, there.B
    back = derived(1 / A, -B / A, ([[-1 / A**2, 0], [B / A**2, -1 / A]], there))

    result = equate(two, one, method, IrtEquating(back, people, people))
    assert_table(result.equivalents[expected["test2"]], expected["test1.as.test2"])
    np.testing.assert_allclose(result.standard_errors()[expected["test2"]], expected["StdErr"], 0.01, 1e-9)
