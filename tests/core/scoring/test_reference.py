"""Scores against mirt's, and against an independent recomputation where mirt departs from the definition."""

import numpy as np
import pytest

from irt_core import Extremes, Population, Quadrature, Scoring, score, summed_score_table
from tests.core import reference

FULLY_SCORED = [
    *(f"{data}.mirt_{model}" for data in ("lsat6", "lsat7", "sat12") for model in ("rasch", "2pl")),
    "sat12.mirt_3pl_logitnormal",
    "science.mirt_graded",
    "science.mirt_gpcm",
    "timss_aus_twn.mirt_2pl_gpcm",
]
EAP_ONLY = ["bock1997.mirt_nominal", "timss11_aut.mirt_rasch", "timss11_aut.mirt_2pl"]


def load(shared, name):
    case = reference.read_case(shared, name)
    scores, table = reference.read_responses(shared, case)
    results = case["results"]
    rows = [list(table["id"]).index(str(examinee)) for examinee in results["scores"]["id"]]
    prior = Population(results["groups"][0]["mean"], results["groups"][0]["variance"])
    return results, scores[rows], reference.items_of(results["items"]), prior


@pytest.mark.parametrize("name", FULLY_SCORED + EAP_ONLY)
def test_eap(shared, name):
    results, responses, items, prior = load(shared, name)
    found = score(responses, items, "eap", Scoring(prior, quadrature=Quadrature()))
    np.testing.assert_allclose(found.theta, results["scores"]["eap"]["theta"], atol=1e-8)
    np.testing.assert_allclose(found.se, results["scores"]["eap"]["se"], atol=1e-8)


@pytest.mark.parametrize("name", FULLY_SCORED)
@pytest.mark.parametrize("method", ["map", "ml", "wle"])
@pytest.mark.parametrize("information", ["expected", "observed"])
def test_modal_scores(shared, name, method, information):
    results, responses, items, prior = load(shared, name)
    expected = results["scores"][method]["recomputed"]
    theta, se = (np.array(expected[field], dtype=float) for field in ("theta", f"se_{information}"))
    found = score(
        responses, items, method, Scoring(prior, information=information, extremes=Extremes("bound"))
    )
    finite = np.isfinite(theta)
    np.testing.assert_allclose(found.theta[finite], theta[finite], atol=1e-5)
    np.testing.assert_allclose(found.se[finite], se[finite], atol=1e-4)
    assert ((found.status == "ok") == finite).all()


@pytest.mark.parametrize("name", FULLY_SCORED)
def test_summed_score_eap(shared, name):
    results, _, items, prior = load(shared, name)
    table = summed_score_table(items, "eapsum", Scoring(prior, quadrature=Quadrature()))
    np.testing.assert_allclose(table.theta, results["eapsum"]["theta"], atol=1e-8)
    np.testing.assert_allclose(table.se, results["eapsum"]["se"], atol=1e-8)
