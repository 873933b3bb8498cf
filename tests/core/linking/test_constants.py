import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize

from irt_core import Items, Population
from irt_core.linking import Constants, Linking, Screening, link

UNSCREENED = Screening(rule="none")
seeds, slopes, shifts = st.integers(0, 10_000), st.floats(0.3, 3), st.floats(-3, 3)


@settings(max_examples=6)
@given(seed=seeds, A=slopes, B=shifts, symmetric=st.booleans())
def test_planted_constants_are_recovered(bench, model, seed, A, B, symmetric):
    base = bench.items(model, seed=seed)
    A = 1 if bench.is_rasch(base) else A
    new = bench.before(base, A, B).select(base.names[::-1])
    linked = link(base, new, Linking("mean_geometric_mean", symmetric))
    assert len(linked.constants) == 5
    for constants in linked.constants.values():
        np.testing.assert_allclose([constants.A, constants.B], [A, B], atol=1e-7)
    assert not linked.removals
    assert not linked.warnings
    assert linked.items.names == new.names
    np.testing.assert_allclose(
        linked.items.probabilities([-1, 2])[::-1], base.probabilities([-1, 2]), atol=1e-7
    )


@settings(max_examples=6)
@given(seed=seeds, A=st.floats(0.6, 1.6), B=st.floats(-1, 1))
def test_symmetric_links_are_each_others_inverse(bench, model, seed, A, B):
    first = bench.items(model, seed=seed)
    second = bench.noisy(bench.before(first, 1 if bench.is_rasch(first) else A, B), seed)
    there, back = (
        link(*forms, Linking(symmetric=True)).constants for forms in [(first, second), (second, first)]
    )
    for method, forward in there.items():
        inverse = [1 / forward.A, -forward.B / forward.A]
        np.testing.assert_allclose([back[method].A, back[method].B], inverse, atol=1e-6)


@pytest.mark.parametrize("name", ["haebara", "stocking_lord"])
@settings(max_examples=6)
@given(seed=seeds)
def test_curve_methods_minimise_their_definition_even_when_the_forms_disagree(bench, name, seed):
    base = bench.items("mixed", 6, seed)
    new = bench.before(base, 1.3, 0.6)
    new = new.with_params(
        [f.params + f.model.shift(f.params) * (-1) ** j * 0.5 for j, f in enumerate(new.families)]
    )
    theta, weights = Population().discretise()

    def criterion(constants):
        moved = new.rescale(*constants)
        if name == "haebara":
            return ((base.probabilities(theta) - moved.probabilities(theta)) ** 2).sum(axis=(0, 1)) @ weights
        return (base.expected_scores(theta) - moved.expected_scores(theta)).sum(axis=0) ** 2 @ weights

    best = minimize(criterion, [1.3, 0.6], method="Nelder-Mead", options={"xatol": 1e-7, "fatol": 1e-14}).x
    found = link(base, new, Linking(name), UNSCREENED)
    np.testing.assert_allclose([found.A, found.B], best, atol=2e-6)


def test_rasch_scales_are_only_shifted():
    base, new = Items.of("rasch", b=[-1.0, 0.0, 1.0, 2.0]), Items.of("rasch", b=[-1.9, -0.5, 0.7, 1.7])
    linked = link(base, new)
    assert linked.shift_only
    assert {constants.A for constants in linked.constants.values()} == {1}
    assert pytest.approx(0.5) == linked.constants["mean_sigma"].B
    assert (linked.items.a == 1).all()


def test_one_rasch_anchor_is_enough_on_request():
    assert (
        pytest.approx(0.75)
        == link(Items.of("rasch", b=[1.0]), Items.of("rasch", b=[0.25]), Linking(min_anchors=1)).B
    )


def test_forms_in_different_metrics_are_converted():
    a, b = np.array([0.8, 1.2, 1.7]), np.array([-1.0, 0.2, 0.9])
    same = link(Items.of(a=a, b=b), Items.of(a=a / 1.7, b=b, D=1.7))
    np.testing.assert_allclose([same.A, same.B], [1, 0], atol=1e-9)
    rasch = link(Items.of("rasch", b=b), Items.of("rasch", b=b / 1.7, D=1.7))
    np.testing.assert_allclose([rasch.A, rasch.B], [1.7, 0], atol=1e-9)
    np.testing.assert_allclose(rasch.items.a, 1)


def test_a_flat_item_with_a_wild_difficulty_does_not_spoil_the_curve_methods():
    a, b = np.array([1, 1.4, 0.8, 1.1, 0.02]), np.array([-1, 0, 0.5, 1, 97])
    sign = np.array([1, 1, 1, 1, -1])
    linked = link(Items.of(a=a, b=b), Items.of(a=a * sign, b=b * sign), Linking("haebara"))
    np.testing.assert_allclose([linked.A, linked.B], [1, 0], atol=1e-3)


def test_a_base_scale_in_other_units_needs_its_own_population(bench):
    new = bench.items("3pl")
    base = bench.noisy(new, 1)
    usual = link(base, new, screening=UNSCREENED)
    wide = link(base.rescale(100, 500), new, Linking(population=Population(500, 100**2)), UNSCREENED)
    np.testing.assert_allclose([wide.A, wide.B], [100 * usual.A, 100 * usual.B + 500], rtol=1e-7)
    assert "far from the linking population" in " ".join(link(base.rescale(1, 5), new).warnings)


def test_abilities_errors_and_populations_move_with_the_items(bench, model):
    items, constants = bench.items(model), Constants(1.25, -0.5)
    theta, moved = np.array([-1.0, 0.4]), constants.transform_items(items)
    there = constants.transform_abilities(theta)
    np.testing.assert_allclose(moved.probabilities(there), items.probabilities(theta), atol=1e-12)
    errors = constants.transform_errors(items.information(theta).sum(axis=0) ** -0.5)
    np.testing.assert_allclose(errors, moved.information(there).sum(axis=0) ** -0.5)
    population = constants.transform_population(Population(2, 4))
    assert (population.mean, population.sd) == (2, 2.5)
