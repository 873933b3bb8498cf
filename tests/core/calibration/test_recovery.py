"""Simulated truth is recovered, and 95% intervals cover it 93 to 97% of the time."""

import numpy as np
import pytest

from irt_core import (
    MODELS,
    Constraints,
    Estimation,
    Items,
    Population,
    Quadrature,
    Sample,
    Shared,
    calibrate,
    random_items,
    simulate,
)

OPERATIONS = {"carry": np.arange(20) % 2, "borrow": np.arange(20) % 3, "steps": np.arange(20) // 5}
EFFECTS = {"carry": 0.6, "borrow": -0.4, "steps": 0.3, "(constant)": -0.5}


def standardised_errors(result, truth):
    assert result.converged
    errors = result.standard_errors().columns
    columns = truth.families[0].model.columns
    z = np.concatenate(
        [(result.items.columns[name] - truth.columns[name]) / errors[name] for name in columns]
    )
    return z[np.isfinite(z)]


def assert_covered(z):
    assert len(z) >= 800
    assert 0.93 <= np.mean(np.abs(z) < 1.96) <= 0.97
    assert abs(np.mean(z)) < 0.15


@pytest.mark.parametrize("model", [name for name in MODELS if name != "lltm"])
def test_intervals_cover(model):
    z = []
    # A shared slope counts once for every item, and so needs more tests to average over.
    for seed in range(150 if MODELS[model].slope_rule == "common" else 60):
        truth = random_items(model, 20, 3, seed)
        size = 3000 if model[0] in "34" else 1000
        z.append(standardised_errors(calibrate(simulate(truth, size, seed=seed).responses, model), truth))
    assert_covered(np.concatenate(z))


def test_lltm_recovers_its_effects():
    b = sum(EFFECTS[name] * weights for name, weights in OPERATIONS.items()) + EFFECTS["(constant)"]
    z = []
    for seed in range(250):
        responses = simulate(Items.of("lltm", b=b), 400, seed=seed).responses
        result = calibrate(responses, "lltm", constraints=Constraints(operations=OPERATIONS))
        z += [
            (result.effects[name] - true) / result.standard_errors().effects[name]
            for name, true in EFFECTS.items()
        ]
    assert_covered(np.array(z))
    assert result.n_parameters == 5
    assert result.items.b[0] == pytest.approx(result.effects["(constant)"])


def test_sandwich_errors_cover_under_informative_sampling():
    """The able are oversampled threefold, and weighted back."""
    truth, z, naive = random_items("2pl", 12), [], []
    for seed in range(100):
        random = np.random.default_rng(seed)
        theta = random.normal(size=4000)
        chance = np.where(theta > 0, 0.75, 0.25)
        drawn = random.random(4000) < chance
        responses, weights = simulate(truth, theta[drawn], seed=seed).responses, 100 / chance[drawn]
        z.append(standardised_errors(calibrate(responses, "2pl", sample=Sample(weights=weights)), truth))
        counted = Sample(weights=weights / weights.mean(), weight_kind="frequency")
        naive.append(standardised_errors(calibrate(responses, "2pl", sample=counted), truth))
    assert_covered(np.concatenate(z))
    assert np.mean(np.abs(np.concatenate(naive)) < 1.96) < 0.93


def test_a_mixed_test_is_recovered():
    models = ["3pl", "2pl", "graded", "gpcm", "nominal", "2pno", "graded_ogive"]
    parts = [random_items(model, 4, 4, seed) for seed, model in enumerate(models)]
    theta = np.random.default_rng(0).normal(size=20_000)
    responses = np.hstack([simulate(part, theta, seed=seed).responses for seed, part in enumerate(parts)])
    result = calibrate(responses, np.repeat(models, 4).tolist())
    assert result.items.models == tuple(np.repeat(models, 4))
    grid = np.linspace(-2, 2, 9)
    expected = np.vstack([part.expected_scores(grid) for part in parts])
    np.testing.assert_allclose(result.items.expected_scores(grid), expected, atol=0.08)


def test_a_common_c_is_one_parameter():
    some = random_items("2pl", 25)
    truth = Items.of("3pl", a=some.a, b=some.b, c=0.15)
    result = calibrate(simulate(truth, 8000).responses, constraints=Constraints(shared=[Shared("c")]))
    assert np.ptp(result.items.c) == 0
    assert result.n_parameters == 51
    assert result.items.c[0] == pytest.approx(0.15, abs=3 * result.standard_errors().columns["c"][0])
    assert result.standard_errors().columns["c"][0] < 0.012


def test_three_hundred_steep_items_need_and_get_a_finer_grid():
    random = np.random.default_rng(0)
    truth = Items.of(a=random.uniform(2.5, 4, 300), b=random.normal(size=300) * 0.8)
    theta = random.normal(size=5000)
    responses = simulate(truth, (theta - theta.mean()) / theta.std()).responses
    result = calibrate(responses, "2pl")
    assert result.converged
    assert result.quadrature.step < 0.08
    assert np.mean(result.items.a / truth.a) == pytest.approx(1, abs=0.01)
    assert np.mean(result.items.b - truth.b) == pytest.approx(0, abs=0.01)
    coarse = calibrate(responses, "2pl", estimation=Estimation(quadrature=Quadrature(), max_cycles=60))
    assert abs(np.mean(coarse.items.a / truth.a) - 1) > 0.02


def test_a_group_centred_at_three_gets_a_wider_grid():
    truth = Items.of(a=np.tile([1.0, 1.4, 1.8], 20), b=np.linspace(-2, 5, 60))
    random = np.random.default_rng(0)
    unit = random.normal(size=(2, 10_000))
    unit = (unit - unit.mean(axis=1, keepdims=True)) / unit.std(axis=1, keepdims=True)
    theta = np.concatenate([unit[0], 3 + 1.2 * unit[1]])
    result = calibrate(
        simulate(truth, theta).responses, "2pl", sample=Sample(groups=np.repeat(["base", "top"], 10_000))
    )
    assert result.converged
    assert result.quadrature.high >= 9
    assert (result.groups[1].mean, result.groups[1].sd) == pytest.approx((3, 1.2), abs=0.03)
    assert np.mean(result.items.b - truth.b) == pytest.approx(0, abs=0.02)


def test_five_groups_in_a_weak_chain():
    """Each form has 15 items, and shares 3 with the next."""
    means = np.arange(5) * 0.5
    truth = Items.of(a=np.tile([1.0, 1.4, 1.8], 21), b=np.linspace(-0.5, 2.5, 63) + np.tile([-1, 1, 0], 21))
    forms = []
    for group, mean in enumerate(means):
        responses = simulate(truth, 4000, Population(mean), seed=group).responses
        forms.append(
            np.where((np.arange(63) >= 12 * group) & (np.arange(63) < 12 * group + 15), responses, -1)
        )
    result = calibrate(np.vstack(forms), "2pl", sample=Sample(groups=np.repeat(list("abcde"), 4000)))
    assert result.converged
    for group, errors, mean in list(zip(result.groups, result.standard_errors().groups, means, strict=True))[
        1:
    ]:
        assert group.mean == pytest.approx(mean, abs=3 * errors["mean"])
        assert errors["mean"] < 0.12


def test_a_histogram_finds_two_modes_and_keeps_the_standard_scale():
    random = np.random.default_rng(0)
    theta = 0.9 * random.choice([-1, 1], 6000) + np.sqrt(0.19) * random.normal(size=6000)
    truth = random_items("2pl", 30)
    responses = simulate(truth, theta).responses
    result = calibrate(responses, "2pl", sample=Sample(population="histogram"))
    (group,) = result.groups
    assert result.converged
    assert (group.mean, group.variance) == pytest.approx((0, 1), abs=1e-9)
    assert group.weights[np.abs(group.nodes) < 0.3].sum() < 0.15
    assert result.log_likelihood > calibrate(responses, "2pl").log_likelihood + 50
    assert np.abs(standardised_errors(result, truth)).max() < 4
