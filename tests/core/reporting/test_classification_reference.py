"""Against the R package irtQ."""

import numpy as np
import pytest

from irt_core import Population
from irt_core.reporting import lee_classification, rudner_classification
from tests.core.reference import items_of, read_case


@pytest.mark.parametrize("data", ["sat12", "timss_aus_twn"])
@pytest.mark.parametrize(
    ("method", "classify", "cuts"),
    [("lee", lee_classification, "cut_scores"), ("rud", rudner_classification, "cut_thetas")],
)
def test_classification(shared, data, method, classify, cuts):
    case = read_case(shared, f"{data}.irtq_cac_{method}")
    expected, people = case["results"], Population.histogram(*Population().discretise())
    result = classify(items_of(expected["items"]), case["settings"][cuts], people)
    found = {
        "accuracy": ([*np.diag(result.confusion), result.accuracy], result.conditional_accuracy),
        "consistency": ([*result.consistent_by_level, result.consistency], result.conditional_consistency),
    }
    np.testing.assert_allclose(result.confusion, expected["confusion"], atol=1e-6)
    for index, (marginal, conditional) in found.items():
        np.testing.assert_allclose(marginal, expected["marginal"][index], atol=1e-6)
        np.testing.assert_allclose(conditional, expected["conditional"][index], atol=1e-6)
