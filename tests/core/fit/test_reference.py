"""Against mirt and BILOG, and against the definitions where mirt departs from them."""

from functools import cache

import numpy as np
import pytest

from irt_core import Constraints, Estimation, Form, Items, calibrate
from irt_core.fit import Diagnosing, diagnose
from tests.core import reference

CASES = [
    *(f"{data}.mirt_{model}" for data in ("lsat6", "lsat7", "sat12") for model in ("rasch", "2pl")),
    "sat12.mirt_3pl_logitnormal",
    "science.mirt_graded",
    "science.mirt_gpcm",
    "timss_aus_twn.mirt_2pl_gpcm",
]
M2_KEYS = ("statistic", "p", "rmsea", "rmsea_5", "rmsea_95")
# The derivatives that mirt 1.46.1 uses in M2 are wrong for the GPCM and the 3PL. These are its results after
# assignInNamespace("dP", mirt:::numDeriv_dP, "mirt"), which puts its own numerical ones in their place.
M2_WITH_NUMERICAL_DERIVATIVES = {
    name: dict(zip(M2_KEYS, values, strict=True))
    for name, values in {
        "science.mirt_gpcm": (19.03937293, 7.339267e-5, 0.1476126, 0.0917433, 0.2110538),
        "timss_aus_twn.mirt_2pl_gpcm": (305.0327638, 0, 0.0579269, 0.0518666, 0.0641360),
        "sat12.mirt_3pl_logitnormal": (551.7026481, 8.177611e-5, 0.0215078, 0.0156483, 0.0266490),
    }.items()
}
MEAN_SQUARES = {"infit": "infit", "outfit": "outfit", "infit_z": "z_infit", "outfit_z": "z_outfit"}


@cache
def run(shared, name):
    case = reference.read_case(shared, name)
    scores, table = reference.read_responses(shared, case)
    listed = case["results"]["items"]
    calibration = calibrate(
        scores,
        [reference.model_of(item) for item in listed],
        form=Form(names=[item["name"] for item in listed]),
        priors=reference.priors_of(case),
        estimation=Estimation(tolerance=1e-7, quadrature=reference.quadrature_of(case)),
    )
    found = diagnose(scores, calibration, options=Diagnosing(worst_pairs=1000))
    return found, case["results"], calibration, table


@pytest.fixture(params=CASES)
def case(shared, request):
    return run(shared, request.param)


def floats(values):
    return np.array(values, dtype=float)


def test_s_x2(case):
    found, expected = case[0].items, case[1]["s_x2"]
    df = floats(expected["df"])
    np.testing.assert_array_equal(found.s_x2_df, np.where(df > 0, df, np.nan))
    for ours, theirs in [(found.s_x2, "statistic"), (found.s_x2_p, "p"), (found.s_x2_rmsea, "rmsea")]:
        np.testing.assert_allclose(ours, floats(expected[theirs]), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("name", CASES)
def test_m2(shared, name):
    diagnostics, results, _, table = run(shared, name)
    found, expected = diagnostics.m2, results["m2"] | M2_WITH_NUMERICAL_DERIVATIVES.get(name, {})
    assert found.df == expected["df"]
    assert f"'{found.name}'" in expected["call"]
    # mirt counts a Rasch variance in the degrees of freedom, but leaves it out of the derivatives.
    assert found.statistic == pytest.approx(expected["statistic"], rel=2e-5 if "rasch" in name else 1e-6)
    # It divides by N for the interval, and by N - 1 for the estimate.
    interval = np.array([found.rmsea_low, found.rmsea_high]) * np.sqrt(1 - 1 / len(table["id"]))
    assert [found.p, found.rmsea, *interval, diagnostics.srmsr] == pytest.approx(
        [expected[key] for key in (*M2_KEYS[1:], "srmsr")], abs=1e-5
    )


def test_q3(case):
    found, expected, calibration = case[0].q3, floats(case[1]["q3"]["matrix"]), case[2]
    first, second = (
        [calibration.items.names.index(name) for name in side] for side in (found.first, found.second)
    )
    assert len(first) == found.n_pairs == len(expected) * (len(expected) - 1) // 2
    np.testing.assert_allclose(found.q3, expected[first, second], atol=1e-5)


def test_item_and_person_fit(case):
    found, results, calibration, table = case
    rows = [table["id"].tolist().index(str(id_)) for id_ in results["person_fit"]["id"]]
    np.testing.assert_allclose(found.items.lz, results["item_fit"]["zh"], atol=1e-4)
    np.testing.assert_allclose(found.persons.lz[rows], results["person_fit"]["zh"], atol=1e-4)
    # mirt raises each variance to sqrt(1e-5). test_definitions.py covers the responses that this touches.
    probabilities = calibration.items.probabilities(found.persons.theta)
    points = np.arange(probabilities.shape[1])
    untouched = points**2 @ probabilities - (points @ probabilities) ** 2 > np.sqrt(1e-5)
    items, persons = untouched.all(axis=1), untouched.all(axis=0)[rows]
    assert items.any()
    assert persons.any()
    for ours, theirs in MEAN_SQUARES.items():
        expected = floats(results["item_fit"][theirs])[items]
        np.testing.assert_allclose(found.items.columns[ours][items], expected, atol=1e-4, err_msg=ours)
        expected = floats(results["person_fit"][theirs])[persons]
        np.testing.assert_allclose(
            found.persons.columns[ours][rows][persons], expected, atol=1e-4, err_msg=ours
        )


def test_reliability_and_criteria(case):
    found, results, calibration = case[:3]
    assert found.reliability.empirical == pytest.approx(results["reliability"]["empirical"], abs=1e-6)
    if calibration.groups[0].variance == 1:
        assert found.reliability.marginal == pytest.approx(results["reliability"]["marginal"], abs=1e-6)
    if "aic" in results:
        assert [found.criteria.aic, found.criteria.bic] == pytest.approx(
            [results["aic"], results["bic"]], abs=1e-4
        )


def test_marginal_reliability_allows_for_the_variance(shared):
    assert run(shared, "sat12.mirt_rasch")[0].reliability.marginal == pytest.approx(0.803, abs=5e-4)


def test_bilog_chi_squares_resemble_those_that_bilog_printed(shared):
    folder = shared / "formats/bilog/enem-math-3pl"
    records = (folder / "amostraMT.dat").read_text().split()
    scores = np.array([[mark == "1" for mark in record[6:]] for record in records])
    saved = floats(
        [line[16:].split()[:9] for line in (folder / "MT.PAR").read_text("latin1").splitlines()[4:]]
    )
    items = Items.of("3pl", a=saved[:, 2], b=saved[:, 4], c=saved[:, 8])
    lines = (folder / "Enem18MT_amostra.PH2").read_text("latin1").splitlines()
    printed = floats([line.split()[-2] for line in lines if line.startswith(" ENEM") and "|" in line])
    found = diagnose(scores, calibrate(scores, constraints=Constraints(fixed=items))).items
    # BILOG does not document where its intervals end, so the values cannot be the same.
    assert np.corrcoef(np.log(found.bilog_chi2), np.log(printed))[0, 1] > 0.9
    assert np.median(found.bilog_chi2 / printed) == pytest.approx(1, abs=0.15)
