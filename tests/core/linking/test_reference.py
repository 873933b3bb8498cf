"""Agreement with plink 1.5-1 and equateIRT 2.5.1. Each expected file holds the R call that made it."""

import csv
import json
from functools import reduce
from itertools import pairwise

import numpy as np
import pytest

from irt_core import ItemCovariance, Items, Population
from irt_core.linking import Linking, Screening, link, link_chain
from irt_core.linking.chains import bisector, compose
from irt_core.linking.constants import derived

UNSCREENED = Screening(rule="none")
PLINK = [
    "kb04_items.plink_default",
    "kb04_items.plink_uniform",
    "kb04_items.plink_normal",
    "kb04_items.plink_uniform_symmetric",
    "kb04_items.plink_normal_symmetric",
    "kb04_items.plink_without_27",
    "dgn_items.plink_3pl_gpcm",
    "dgn_items.plink_3pl_gpcm_symmetric",
    "dgn_items.plink_with_nominal",
]


def read_rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def read_case(shared, name):
    """The expected results, the forms by name, and the settings as options."""
    case = json.loads((shared / "reference/expected" / f"{name}.json").read_text())
    settings, rows = case["settings"], read_rows(shared / "reference" / case["data"])
    forms = {
        form: as_items([row for row in rows if row["form"] == form], settings["D"])
        for form in dict.fromkeys(row["form"] for row in rows)
    }
    options = {
        "symmetric": settings["symmetric"],
        "population": Population.histogram(settings["theta"], settings["weights"]),
        "anchors": settings.get("common_items"),
    }
    return case["results"], forms, options


def as_items(rows, D):
    columns = {}
    for column in list(rows[0])[3:]:
        stem = column.rstrip("12345")
        # These files number nominal categories from 1.
        name = f"{stem}{int(column[-1]) - 1}" if stem in ("slope", "intercept") else column
        columns[name] = [float(row[column] or "nan") for row in rows]
    return Items.from_columns([row["item"] for row in rows], [row["model"] for row in rows], columns, D)


def read_covariances(shared, model, forms):
    covariances = {}
    for form in forms:
        rows = read_rows(shared / f"reference/data/fiveforms_{model}_vcov_{form}.csv")
        labels = tuple(tuple(row.pop("parameter").split(":")[::-1]) for row in rows)
        covariances[form] = ItemCovariance(
            labels, np.array([list(row.values()) for row in rows], dtype=float)
        )
    return covariances


def assert_agrees(constants, expected):
    """Far inside the 1e-4 and 1% that agreement requires, as both sides solve the same equations."""
    assert pytest.approx((expected["A"], expected["B"]), abs=1e-5) == (constants.A, constants.B)
    if "se_A" in expected:
        assert (constants.se_A, constants.se_B) == pytest.approx(
            (expected["se_A"], expected["se_B"]), rel=1e-3
        )
    if "cov_AB" in expected:
        assert constants.covariance[0, 1] == pytest.approx(expected["cov_AB"], rel=1e-2)


def as_equateirt(linked, new):
    """The constants from all anchors, with equateIRT's slip in the mean/sigma derivatives.

    It divides by n where its variance has n - 1, so every derivative of A is (n - 1) / n of the true one.
    test_standard_errors.py checks ours against finite differences.
    """
    constants = linked.constants[linked.linking.method]
    if linked.linking.method != "mean_sigma":
        return constants
    slip = np.array([[-1, 0], [new.select(linked.anchors).b.mean(), 0]]) / len(linked.anchors)
    return derived(constants.A, constants.B, (np.eye(2) + slip, constants))


@pytest.mark.parametrize("name", PLINK)
def test_constants_equal_plink(shared, name):
    results, forms, options = read_case(shared, name)
    as_plink = link(forms["old"], forms["new"], Linking(**options, all_categories=False)).constants
    # Only these were recomputed: plink's moments of nominal items average slopes that sum to 0.
    for method in results["constants"].keys() & results["constants_recomputed"].keys():
        assert_agrees(as_plink[method], results["constants"][method])
    by_definition = link(forms["old"], forms["new"], Linking(**options)).constants["haebara"]
    recomputed = results["constants_recomputed"]
    assert_agrees(by_definition, recomputed.get("haebara_all_categories", recomputed["haebara"]))


def test_the_default_is_stocking_lord_with_normal_weights(shared):
    results, forms, _ = read_case(shared, "kb04_items.plink_normal")
    assert_agrees(
        link(forms["old"], forms["new"], screening=UNSCREENED), results["constants"]["stocking_lord"]
    )


@pytest.mark.parametrize("model", ["2pl", "3pl"])
def test_direct_links_equal_equateirt(shared, model, method):
    results, forms, options = read_case(shared, f"fiveforms_{model}_items.equateirt_direct")
    covariances = read_covariances(shared, model, forms)
    for expected in results["links"]:
        base, new = expected["to"], expected["from"]
        linked = link(
            forms[base],
            forms[new],
            Linking(method, **options),
            base_covariance=covariances[base],
            new_covariance=covariances[new],
        )
        assert_agrees(as_equateirt(linked, forms[new]), expected[method])


@pytest.mark.parametrize("model", ["2pl", "3pl"])
def test_chains_and_bisectors_equal_equateirt(shared, model, method):
    results, forms, options = read_case(shared, f"fiveforms_{model}_items.equateirt_chain")
    covariances = read_covariances(shared, model, forms)

    def chain(paths, weights="equal"):
        linking = Linking(method, **options)
        return link_chain(forms, paths, linking, UNSCREENED, covariances=covariances, weights=weights)

    def comparable(chained):
        if method != "mean_sigma":
            return chained.constants
        steps = {step: as_equateirt(linked, forms[step[0]]) for step, linked in chained.links.items()}
        paths = [reduce(compose, map(steps.get, pairwise(path))) for path in chained.paths]
        return bisector(paths, chained.weights)

    for expected in results["chains"]:
        assert_agrees(comparable(chain([expected["path"]])), expected[method])
    paths, expected = results["bisector"]["paths"], results["bisector"][method]
    equal = chain(paths)
    assert_agrees(comparable(equal), expected["unweighted"])

    # equateIRT seeks its weights with a sign error in the variance, so they miss the minimum. The file
    # does not hold them, but its A implies them; with them, B and both errors must follow.
    first, second = (path.A for path in equal.paths.values())
    share = (expected["weighted"]["A"] - second) / (first - second)
    theirs = chain(paths, [share * np.hypot(1, first), (1 - share) * np.hypot(1, second)])
    assert_agrees(comparable(theirs), expected["weighted"])
    ours = chain(paths, "least_variance").constants
    assert ours.covariance.trace() <= theirs.constants.covariance.trace()
