"""Calibrations against mirt, irtQ and a direct maximisation, each on its own grid and priors."""

import numpy as np
import pytest

from irt_core import Constraints, Estimation, Form, Sample, calibrate
from tests.core import reference

SINGLE_GROUP_DICHOTOMOUS = [
    *(f"{data}.mirt_{model}" for data in ("lsat6", "lsat7", "sat12") for model in ("rasch", "1pl", "2pl")),
    *(
        f"{data}.{case}"
        for data in ("lsat7", "sat12")
        for case in ("direct_3pl_beta", "irtq_3pl_beta", "irtq_2pl")
    ),
    "lsat7.mirt_2pl_crossprod",
    "lsat7.mirt_3pl_logitnormal",
    "sat12.direct_4pl_beta",
    "sat12.irtq_3pl_default_priors",
    "sat12.mirt_2pl_lognormal",
    "sat12.mirt_3pl_logitnormal",
    "sat12.mirt_4pl_logitnormal",
    "timss11_aut.mirt_rasch",
    "timss11_aut.mirt_2pl",
]
OTHER_MODELS_AND_DESIGNS = [
    *(f"science.mirt_{model}" for model in ("graded", "gpcm", "pcm", "rsm", "nominal")),
    "science.irtq_graded",
    "science.irtq_gpcm",
    "bock1997.mirt_nominal",
    "timss_aus_twn.mirt_2pl_gpcm",
    "timss_aus_twn.mirt_2pl_graded",
    "timss11_aut.mirt_2pl_weights",
    "lsat7_patterns.mirt_2pl_weights",
    "timss_aus_twn.direct_multigroup",
    "sim_mg.direct_multigroup",
    "sim_mg.mirt_g1",
    "sim_mg.mirt_fipc_normal",
    "sim_mg.irtq_fipc_normal",
    "sim_mg.irtq_fipc_3pl_normal",
    "sat12.mirt_2pl_histogram11",
]
TARGETS = SINGLE_GROUP_DICHOTOMOUS + OTHER_MODELS_AND_DESIGNS


def fit(shared, case, **estimation):
    scores, table = reference.read_responses(shared, case)
    listed = case["results"]["items"]
    weights = [name for name in case.get("other_inputs", []) if "weights" in name]
    sample = Sample(
        groups=table["group"] if len(case["results"]["groups"]) > 1 else None,
        weights=reference.read_table(shared, weights[0][5:-4])["weight"].astype(float) if weights else None,
        weight_kind="frequency",
        population="histogram" if case["settings"]["quadrature"]["weights"] == "estimated" else "normal",
        standardise=False,
    )
    anchors = [item for item in listed if item.get("fixed")]
    return calibrate(
        scores,
        [reference.model_of(item) for item in listed],
        form=Form(names=[item["name"] for item in listed]),
        sample=sample,
        priors=reference.priors_of(case),
        constraints=Constraints(fixed=reference.items_of(anchors) if anchors else None),
        estimation=Estimation(quadrature=reference.quadrature_of(case), **estimation),
    )


def largest_difference(result, case, histogram_weights=True):
    expected = reference.items_of(case["results"]["items"])
    # Where a is small, b is ill-conditioned and the intercept stands for it.
    flat = np.abs(expected.a) < 0.1
    differences = [
        np.where(flat & (name == "b"), 0, result.items.columns[name] - values)[np.isfinite(values)]
        for name, values in expected.columns.items()
    ]
    for group, target in zip(result.groups, case["results"]["groups"], strict=True):
        differences.append([group.mean - target["mean"], group.variance - target["variance"]])
        differences.append(
            group.weights - target["weights"] if histogram_weights and group.weights is not None else []
        )
    return np.abs(np.concatenate(differences)).max()


@pytest.mark.parametrize("name", TARGETS)
@pytest.mark.parametrize(("tolerance", "allowed"), [(1e-4, 1e-3), (1e-7, 1e-4)])
def test_estimates_match(shared, name, tolerance, allowed):
    case = reference.read_case(shared, name)
    result = fit(shared, case, tolerance=tolerance)
    assert result.converged
    assert largest_difference(result, case) < allowed
    assert result.log_likelihood == pytest.approx(case["results"]["loglik"], abs=1e-3)
    if name.split(".")[1].startswith(("mirt", "direct")) and "log_prior" in case["results"]:
        assert result.log_prior == pytest.approx(case["results"]["log_prior"], abs=1e-3)


@pytest.mark.parametrize(
    "name",
    [name for name in TARGETS if "fipc" not in name and "histogram" not in name]
    + ["sim_mg.mirt_fipc_normal"],
)
def test_standard_errors_match_the_observed_information(shared, name):
    case = reference.read_case(shared, name)
    errors = fit(shared, case).standard_errors()
    ours, theirs = [], []
    for position, item in enumerate(case["results"]["items"]):
        for column, error in reference.columns_of(item.get("se_observed", {})).items():
            if (name, item["name"]) != ("timss11_aut.mirt_2pl", "M051075"):
                ours.append(errors.columns[column][position])
                theirs.append(error)
    for found, group in zip(errors.groups, case["results"]["groups"], strict=True):
        for moment, error in group.get("se_observed", {}).items():
            ours.append(found[moment])
            theirs.append(error)
    assert len(theirs) >= 4
    np.testing.assert_allclose(ours, theirs, rtol=0.01)


@pytest.mark.parametrize("name", ["timss_aus_twn.mirt_multigroup", "sim_mg.mirt_multigroup"])
def test_mirt_stops_short_of_our_optimum_by_its_own_distance(shared, name):
    """mirt takes a group's moments as if the grid had no ends, which is not the maximum it reports."""
    case = reference.read_case(shared, name)
    result = fit(shared, case, tolerance=1e-7)
    assert result.log_likelihood >= case["results"]["loglik"]
    assert largest_difference(result, case) == pytest.approx(case["check"]["distance_to_optimum"], rel=0.05)


@pytest.mark.parametrize(
    "name",
    [
        "sat12.mirt_2pl_histogram",
        "sim_mg.mirt_fipc_histogram",
        "sim_mg.irtq_fipc_histogram",
        "sim_mg.irtq_fipc_3pl_histogram",
    ],
)
def test_fine_histograms_reach_a_higher_likelihood_than_unfinished_em(shared, name):
    case = reference.read_case(shared, name)
    result = fit(shared, case)
    assert result.converged
    assert result.log_likelihood > case["results"]["loglik"]


def test_error_of_a_flat_item_matches_mirts_own(shared):
    """At b = -97 the recorded error of a, 0.1315, is lost in a Hessian over (a, b) with eigenvalue 3e-6.

    mirt's own Oakes error for this item is 0.1351378.
    """
    case = reference.read_case(shared, "timss11_aut.mirt_2pl")
    result = fit(shared, case, tolerance=1e-7)
    position = result.items.names.index("M051075")
    assert result.standard_errors().columns["a"][position] == pytest.approx(0.1351378, rel=1e-4)


def test_fixed_anchor_histogram_matches_irtq(shared):
    """irtQ's items are at their optimum, but its EM left a weight of 2e-5 on a node that belongs at 0."""
    case = reference.read_case(shared, "sim_mg.irtq_fipc_histogram17")
    result = fit(shared, case, tolerance=1e-7)
    assert largest_difference(result, case, histogram_weights=False) < 1e-4
    assert largest_difference(fit(shared, case), case) < 1e-3
    assert 0 < result.log_likelihood - case["results"]["loglik"] < 1e-3


def test_fixed_anchor_histogram_lies_within_mirts_own_gap(shared):
    """mirt stopped 0.002 below irtQ's likelihood and 3e-4 from its items, so only irtQ's is a tight
    target.
    """
    case = reference.read_case(shared, "sim_mg.mirt_fipc_histogram17")
    result = fit(shared, case)
    assert largest_difference(result, case, histogram_weights=False) < 1e-3
    assert 0 < result.log_likelihood - case["results"]["loglik"] < case["check"]["loglik_gap_bound"]
