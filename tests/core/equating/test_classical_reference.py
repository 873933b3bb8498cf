"""Against the R package equate."""

import numpy as np
import pytest

from irt_core.equating import ClassicalEquating, LogLinear, ScoreCounts, equate, presmooth
from tests.core.reference import read_case, read_table

WEIGHTS = {"w1": 1.0, "w05": 0.5, "proportional": None}


def actmath(shared):
    table = read_table(shared, "actmath")
    return [ScoreCounts(table[column].astype(float)) for column in ("count_x", "count_y")]


def kbneat(shared, internal=True):
    table = read_table(shared, "kbneat")
    scores = np.array([table["total"], table["anchor"]]).astype(int)
    return [
        ScoreCounts.with_anchor(*scores[:, table["group"] == g], (36, 12), internal=internal) for g in "XY"
    ]


def each_result(case, forms, smoothing=None):
    for name, expected in case["results"].items():
        if not name.startswith("smoothed"):
            stem, _, suffix = name.rpartition("_")
            options = ClassicalEquating(WEIGHTS.get(suffix), smoothing)
            result = equate(*forms, stem if suffix in WEIGHTS else name, options)
            np.testing.assert_allclose(
                result.equivalents, expected["equated"], atol=1e-3, rtol=0, err_msg=name
            )
            yield result, options, expected


def normal_counterpart(scores, margin):
    """Bivariate normal counts with the same moments, moved up by `margin` so that their tails fit."""
    cells = np.indices(scores.counts.shape).reshape(2, -1)
    mean = np.average(cells, axis=1, weights=scores.counts.ravel())
    precision = np.linalg.inv(np.cov(cells, aweights=scores.counts.ravel(), bias=True))
    gaps = np.moveaxis(np.indices(np.add(scores.counts.shape, 2 * margin)), 0, -1) - margin - mean
    distance = np.einsum("tvi,ij,tvj->tv", gaps, precision, gaps)
    density = np.exp(-distance / 2) * (distance < 30)
    return ScoreCounts(scores.examinees * density / density.sum(), internal=scores.internal)


def test_random_groups(shared):
    for result, _, expected in each_result(read_case(shared, "actmath.equate"), actmath(shared)):
        if "se" in expected:
            errors = result.standard_errors() if result.method == "linear" else result.lord_errors()
            np.testing.assert_allclose(errors, expected["se"], rtol=0.01)


@pytest.mark.parametrize("degree", [3, 6])
def test_random_groups_presmoothed(shared, degree):
    case, forms = read_case(shared, f"actmath.equate_loglinear{degree}"), actmath(shared)
    ((_, _, expected),) = each_result(case, forms, LogLinear(degree))
    fitted = [presmooth(form, LogLinear(degree)) for form in forms]
    for form, name in zip(fitted, ("smoothed_x", "smoothed_y"), strict=True):
        np.testing.assert_allclose(form.counts, case["results"][name], rtol=1e-5)
    # The peer's errors treat the fitted counts as if they had been observed.
    np.testing.assert_allclose(equate(*fitted, "equipercentile").lord_errors(), expected["se"], rtol=0.01)


def test_anchor_methods(shared):
    forms, margin = kbneat(shared), np.array([40, 15])
    normal = [normal_counterpart(form, margin) for form in forms]
    for result, options, expected in each_result(read_case(shared, "kbneat.equate"), forms):
        if "se" in expected:
            np.testing.assert_allclose(result.standard_errors(), expected["se"]["g"], rtol=0.01)
            under_normality = equate(*normal, result.method, options).standard_errors()[
                margin[0] : -margin[0]
            ]
            np.testing.assert_allclose(under_normality, expected["se"]["n"], rtol=0.01)


def test_anchor_methods_presmoothed(shared):
    # The peer smooths over impossible cells too, which is what an external anchor calls for.
    case, forms = read_case(shared, "kbneat.equate_loglinear"), kbneat(shared, internal=False)
    assert len(list(each_result(case, forms, LogLinear(4, 4, (1, 1))))) == 4
    for form, name in zip(forms, ("smoothed_x", "smoothed_y"), strict=True):
        np.testing.assert_allclose(presmooth(form, LogLinear()).counts, case["results"][name], atol=1e-5)
