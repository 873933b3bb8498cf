"""Each statistic against its formula, written out plainly, and what must not change it."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import xlogy

from irt_core import (
    Sample,
    Scoring,
    SparseResponses,
    calibrate,
    random_items,
    score,
    simulate,
    simulate_sparse,
)
from irt_core.fit import Diagnosing, diagnose

MODELS = [("rasch", 2), ("2pl", 2), ("3pl", 2), ("2pno", 2), ("graded", 4), ("gpcm", 3), ("nominal", 3)]
seeds = st.integers(0, 10_000)


def blanked(scores, share, seed):
    return np.where(np.random.default_rng(seed).random(scores.shape) < share, -1, scores)


def at_estimates(items, scores, theta):
    """Probabilities (items, categories, examinees), and which category was chosen."""
    probabilities = items.probabilities(theta)
    return probabilities, scores.T[:, None] == np.arange(probabilities.shape[1])[:, None]


def residuals_of(items, scores, theta):
    return np.where(scores >= 0, scores - items.expected_scores(theta).T, np.nan)


def assert_same(first, second, tolerance=1e-5):
    for name, column in first.columns.items():
        if column.dtype.kind == "f":
            np.testing.assert_allclose(column, second.columns[name], tolerance, tolerance, err_msg=name)
        else:
            np.testing.assert_array_equal(column, second.columns[name], err_msg=name)


@settings(max_examples=20)
@given(st.sampled_from(MODELS), st.sampled_from([0, 0.3]), st.sampled_from([1, 0.4]), seeds)
def test_residual_statistics_follow_their_formulas(kind, missing, unit, seed):
    truth = random_items(kind[0], 16, kind[1], seed).rescale(1 if kind[0] == "rasch" else unit)
    scores = blanked(simulate(truth, 1500, seed=seed).responses, missing, seed)
    calibration = calibrate(scores, kind[0])
    found, items = diagnose(scores, calibration), calibration.items
    if items.collapse or calibration.set_aside:
        return
    theta = found.persons.theta
    options = Scoring(calibration.groups[0], quadrature=calibration.quadrature)
    np.testing.assert_allclose(theta, score(scores, items, options=options).theta, atol=1e-9)
    p, chosen = at_estimates(items, scores, theta)
    weighted = p * (scores.T >= 0)[:, None]
    squares = (np.arange(p.shape[1])[:, None] - items.expected_scores(theta)[:, None]) ** 2
    variance, seen = (p * squares).sum(axis=1) + 1e-9, (chosen * squares).sum(axis=1)
    log_p = np.log(p) - (p * np.log(p)).sum(axis=1, keepdims=True)
    for table, axis in [(found.persons, 0), (found.items, 1)]:
        infit = seen.sum(axis) / (variance * (scores.T >= 0)).sum(axis)
        lz = (chosen * log_p).sum((axis * 2, 1)) / np.sqrt((weighted * log_p**2).sum((axis * 2, 1)))
        np.testing.assert_allclose(table.infit, infit, rtol=1e-4)
        np.testing.assert_allclose(
            table.outfit, (seen / variance).sum(axis) / (scores.T >= 0).sum(axis), 1e-4
        )
        np.testing.assert_allclose(table.lz, lz, atol=1e-4)
    slopes = np.log(items.probabilities(theta + 1e-5) / items.probabilities(theta - 1e-5)) / 2e-5
    corrected = log_p - slopes * (weighted * log_p * slopes).sum((0, 1)) / (weighted * slopes**2).sum((0, 1))
    spread = np.sqrt((weighted * corrected**2).sum((0, 1)))
    lz_star = (chosen * corrected).sum((0, 1)) / spread
    np.testing.assert_allclose(found.persons.lz_star[spread > 0.1], lz_star[spread > 0.1], atol=1e-3)


@pytest.mark.parametrize("bank", [30, 260])
def test_q3_is_the_weighted_correlation_among_those_who_answered_both(bank):
    responses = simulate_sparse(random_items("gpcm", bank, 3), 12_000, 20).responses
    sample = Sample(weights=np.random.default_rng(0).uniform(0.5, 2, 12_000))
    calibration = calibrate(responses, "gpcm", sample=sample)
    found = diagnose(responses, calibration, sample=sample)
    residuals = residuals_of(calibration.items, responses.to_dense(), found.persons.theta)
    for first, second, n, q3 in zip(
        *(found.q3.columns[c] for c in ("first", "second", "n", "q3")), strict=True
    ):
        pair = residuals[:, [calibration.items.names.index(name) for name in (first, second)]]
        both = ~np.isnan(pair).any(axis=1)
        covariance = np.cov(pair[both].T, aweights=sample.weights[both])
        assert q3 == pytest.approx(covariance[0, 1] / np.sqrt(np.diag(covariance).prod()), abs=1e-4)
        assert n == pytest.approx(sample.weights[both].sum() / sample.weights.mean(), rel=1e-4)


def test_interval_and_posterior_statistics_follow_their_formulas():
    scores = simulate(random_items("2pl", 40).rescale(1.5), 5000).responses
    calibration = calibrate(scores, "2pl")
    diagnostics, items, nodes = diagnose(scores, calibration), calibration.items, calibration.quadrature.nodes
    found, theta = diagnostics.items, diagnostics.persons.theta

    tenths = np.array_split(np.argsort(theta), 10)
    observed = np.array([scores[rows].mean(axis=0) for rows in tenths])
    expected = np.array([items.expected_scores(theta[rows]).mean(axis=1) for rows in tenths])
    np.testing.assert_allclose(
        found.q1, (500 * (observed - expected) ** 2 / expected / (1 - expected)).sum(0), 1e-4
    )
    assert (found.q1_df == 8).all()

    interval = np.digitize((theta - theta.mean()) / theta.std(), np.linspace(-2, 2, 10)[1:-1])
    n = np.bincount(interval)
    right = np.array([scores[interval == k].sum(axis=0) for k in range(9)]).T
    fitted = n * items.expected_scores(np.bincount(interval, theta) / n)
    ratio = xlogy(right, right / fitted) + xlogy(n - right, (n - right) / (n - fitted))
    unmerged = np.minimum(fitted, n - fitted).min(axis=1) >= 1
    np.testing.assert_allclose(found.bilog_chi2[unmerged], 2 * ratio.sum(axis=1)[unmerged], 1e-4)
    np.testing.assert_array_equal(found.bilog_chi2_df == 9, unmerged)
    assert 30 < unmerged.sum() < 40

    p = items.expected_scores(nodes)
    posterior = np.exp(scores @ np.log(p) + (1 - scores) @ np.log(1 - p) - nodes**2 / 2)
    posterior /= posterior.sum(axis=1, keepdims=True)
    mass, gaps = posterior.sum(axis=0), scores[:, :, None] - p
    sums, squares = (np.einsum("iq,ijq->jq", posterior, values) for values in (gaps, gaps**2 + 1e-9))
    np.testing.assert_allclose(found.rmsd, np.sqrt((sums / mass) ** 2 @ mass / 5000), 1e-6)
    np.testing.assert_allclose(found.posterior_residual, np.sqrt(sums**2 / squares @ mass / 5000), 1e-6)


@pytest.mark.parametrize(("model", "categories"), [("rasch", 2), ("3pl", 2), ("gpcm", 3), ("graded", 3)])
def test_m2_equals_the_quadratic_form_over_every_pattern(model, categories):
    scores = simulate(random_items(model, 7, categories), 3000).responses
    calibration = calibrate(scores, model)
    items, nodes = calibration.items, calibration.quadrature.nodes
    params, rasch = items.families[0].params, model == "rasch"
    patterns = np.array(list(itertools.product(range(categories), repeat=7)))

    def moments(table):
        products = [table[:, i] * table[:, j] for i, j in itertools.combinations(range(7), 2)]
        return np.column_stack([*(table == k for k in range(1, categories)), *products])

    def chances(step):
        p = items.with_params([params + step[:-1].reshape(params.shape)]).probabilities(nodes)
        prior = np.exp(-(nodes**2) / (2 * (calibration.groups[0].variance + step[-1])))
        return p[np.arange(7), patterns].prod(axis=1) @ prior / prior.sum()

    values, fitted = moments(patterns), chances(np.zeros(params.size + 1))
    free = np.append(np.tile(np.arange(params.shape[1]) >= rasch, 7), rasch)
    jacobian = np.array([(chances(h) - chances(-h)) @ values for h in 1e-5 * np.eye(len(free))[free]]).T
    beyond = np.linalg.qr(jacobian, mode="complete")[0][:, free.sum() :]
    gaps = (moments(scores).mean(axis=0) - fitted @ values) @ beyond
    covariance = np.cov(values.T, aweights=fitted, ddof=0)
    found = diagnose(scores, calibration).m2
    assert found.statistic == pytest.approx(
        3000 * gaps @ np.linalg.solve(beyond.T @ covariance @ beyond, gaps), 1e-5
    )
    assert found.df == len(gaps)


@settings(max_examples=7)
@given(st.sampled_from(MODELS), seeds)
def test_row_order_storage_and_threads_change_nothing(kind, seed):
    scores = simulate(random_items(kind[0], 12, kind[1], seed), 1200, seed=seed).responses
    scores[:500, :3] = scores[500:520, -2:] = -1
    calibration, order = calibrate(scores, kind[0]), np.random.default_rng(seed).permutation(1200)
    rows, columns = np.indices(scores.shape).reshape(2, -1)
    listed = SparseResponses.from_long(rows, columns, scores[order].reshape(-1))
    first = diagnose(scores, calibration, options=Diagnosing(threads=1))
    second = diagnose(listed, calibration, options=Diagnosing(threads=3))
    for name in ("items", "points", "q3"):
        assert_same(getattr(first, name), getattr(second, name), 1e-4)
    np.testing.assert_allclose(first.persons.lz[order], second.persons.lz, atol=1e-8)
    assert first.m2.statistic == pytest.approx(second.m2.statistic)


@settings(max_examples=5)
@given(seeds)
def test_frequencies_equal_repeated_rows(seed):
    scores = simulate(random_items("2pl", 7, seed=seed), 900, seed=seed).responses
    table = np.column_stack([np.arange(900) % 2, scores])
    patterns, counts = np.unique(table, axis=0, return_counts=True)
    long, short = Sample(table[:, 0]), Sample(patterns[:, 0], weights=counts, weight_kind="frequency")
    calibration = calibrate(scores, "2pl", sample=long)
    first = diagnose(scores, calibration, sample=long)
    second = diagnose(patterns[:, 1:], calibration, sample=short)
    for name in ("items", "points", "q3", "dif", "reliability"):
        assert_same(getattr(first, name), getattr(second, name), 1e-4)
    assert (first.m2.statistic, first.criteria.bic) == pytest.approx(
        (second.m2.statistic, second.criteria.bic)
    )
