"""One set of properties for every item model."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, ndtr

from irt_core import MODELS, InputError, Items, random_items, simulate, simulate_sparse

THETA = np.linspace(-4, 4, 17)
CATEGORICAL = [name for name, model in MODELS.items() if model.categorical]
every_model = pytest.mark.parametrize("name", MODELS)
every_categorical_model = pytest.mark.parametrize("name", CATEGORICAL)
any_items = given(categories=st.integers(2, 6), seed=st.integers(0, 10_000))


def family_of(name, categories, seed):
    (family,) = random_items(name, 3, categories, seed).families
    return family.model, family.params


def slope_of(function, at, step=1e-6):
    return (function(at + step) - function(at - step)) / (2 * np.abs(step).max())


@every_categorical_model
@any_items
def test_probabilities_sum_to_one_and_stay_finite_far_out(name, categories, seed):
    model, params = family_of(name, categories, seed)
    theta = np.array([-1e4, -40, *THETA, 40, 1e4])
    assert np.isfinite(model.log_probability(params, theta)).all()
    assert np.isfinite(model.information(params, theta)).all()
    np.testing.assert_allclose(model.probability(params, theta).sum(axis=1), 1, atol=1e-12)


@every_model
@any_items
def test_derivatives_match_finite_differences(name, categories, seed):
    model, params = family_of(name, categories, seed)
    for slot, step in enumerate(1e-6 * np.eye(params.shape[1])):
        expected = slope_of(lambda nudged: model.log_probability(nudged, THETA), params, step)
        np.testing.assert_allclose(model.gradient(params, THETA)[:, slot], expected, atol=1e-6, rtol=1e-5)
        np.testing.assert_allclose(
            model.report_jacobian(params)[..., slot], slope_of(model.report, params, step), atol=1e-6
        )
    expected = slope_of(lambda theta: model.log_probability(params, theta), THETA)
    np.testing.assert_allclose(model.theta_slope(params, THETA), expected, atol=1e-6, rtol=1e-5)


@every_model
@any_items
def test_curvature_matches_finite_differences(name, categories, seed):
    model, params = family_of(name, categories, seed)
    counts = np.random.default_rng(seed).random(model.log_probability(params, THETA).shape)
    for slot, step in enumerate(1e-6 * np.eye(params.shape[1])):
        expected = -np.einsum(
            "mpkq,mkq->mp", slope_of(lambda at: model.gradient(at, THETA), params, step), counts
        )
        np.testing.assert_allclose(
            model.complete_curvature(params, THETA, counts)[:, slot], expected, atol=1e-4, rtol=1e-4
        )


@every_categorical_model
@any_items
def test_information_is_the_sum_of_squared_slopes_over_probabilities(name, categories, seed):
    model, params = family_of(name, categories, seed)
    slopes = slope_of(lambda theta: model.probability(params, theta), THETA)
    expected = (slopes**2 / np.maximum(model.probability(params, THETA), 1e-8)).sum(axis=1)
    np.testing.assert_allclose(model.information(params, THETA), expected, atol=1e-5)


@every_model
@given(st.integers(2, 6), st.floats(0.3, 3), st.floats(-2, 2))
def test_rescaling_keeps_the_curves(name, categories, slope, intercept):
    items = random_items(name, 3, categories)
    moved = items.rescale(slope, intercept).expected_scores(slope * THETA + intercept)
    np.testing.assert_allclose(moved, items.expected_scores(THETA), atol=1e-10)


@every_model
@any_items
def test_reported_columns_rebuild_the_same_items(name, categories, seed):
    items = random_items(name, 3, categories, seed)
    rebuilt = Items.from_columns(items.names, items.models, items.columns)
    np.testing.assert_allclose(rebuilt.families[0].params, items.families[0].params, atol=1e-9)


@every_model
def test_simulated_scores_average_to_the_curve(name):
    items = random_items(name, 4, 4)
    responses = simulate(items, np.full(40_000, 0.4)).responses
    np.testing.assert_allclose(responses.mean(axis=0), items.expected_scores(0.4)[:, 0], atol=0.02)


@every_categorical_model
def test_sparse_simulation_follows_the_same_curves(name):
    items = random_items(name, 6, 4)
    table = simulate_sparse(items, np.full(40_000, -0.7), 3).responses.to_dense()
    assert ((table >= 0).sum(axis=1) == 3).all()
    np.testing.assert_allclose((table >= 0).mean(axis=0), 0.5, atol=0.01)
    np.testing.assert_allclose(
        table.mean(axis=0, where=table >= 0), items.expected_scores(-0.7)[:, 0], atol=0.03
    )


@pytest.mark.parametrize(("name", "ogive"), [("4pl", expit), ("4pno", ndtr)])
def test_dichotomous_formula(name, ogive):
    items = Items.of(name, a=[1.3], b=0.4, c=0.2, upper=0.9)
    np.testing.assert_allclose(items.probabilities(THETA)[0, 1], 0.2 + 0.7 * ogive(1.3 * (THETA - 0.4)))


@pytest.mark.parametrize(("name", "ogive"), [("graded", expit), ("graded_ogive", ndtr)])
def test_graded_formula(name, ogive):
    at_least = np.cumsum(Items.of(name, a=[1.3], b=[[-1, 0.5]]).probabilities(THETA)[0, ::-1], axis=0)
    np.testing.assert_allclose(at_least[:2], ogive(1.3 * (THETA - np.array([[0.5], [-1]]))))


def test_continuous_marks_follow_samejimas_boundary_curve():
    marks = simulate(Items.of("continuous", a=[1.4], b=0.3, alpha=0.8), np.full(100_000, 1.0)).responses
    for mark in (0.3, 0.6, 0.8):
        assert (marks >= mark).mean() == pytest.approx(
            ndtr(1.4 * (0.7 - np.log(mark / (1 - mark)) / 0.8)), abs=0.005
        )


def test_asymptotes_at_their_bounds_stay_exact():
    items = Items.of("4pl", a=[1.0], b=0, c=0, upper=1)
    assert (items.c[0], items.upper[0]) == (0, 1)
    np.testing.assert_allclose(items.probabilities(THETA)[0, 1], expit(THETA))


def test_intercept_and_difficulty_are_both_given():
    columns = Items.of(a=[2.0], b=0.5, D=1.7).columns
    assert (columns["a"][0], columns["b"][0], columns["intercept"][0]) == pytest.approx((3.4, 0.5, -1.7))


@pytest.mark.parametrize(
    ("model", "columns", "message"),
    [
        ("2pl", {"a": [1.0], "b": 0, "c": 0.2}, "has no c"),
        ("3pl", {"a": [1.0], "b": 0, "c": 20}, "proportions"),
        ("2pl", {"a": [1.0], "b": np.nan}, "b needs a finite value"),
        ("graded", {"a": [1.0], "b": [[1, 0]]}, "thresholds must rise"),
        ("2pl", {"a": [1.0], "b": [[0, 1]]}, "polytomous model"),
        ("5pl", {"a": [1.0], "b": 0}, "no model called"),
    ],
)
def test_impossible_items_are_refused(model, columns, message):
    with pytest.raises(InputError, match=message):
        Items.of(model, **columns)
