import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from irt_core import InputError, Items
from irt_core.linking import Linking, Screening, link, link_chain, link_forms

UNSCREENED = Screening(rule="none")
PLANTED = {"w": (1, 0), "x": (1.2, 0.5), "y": (0.8, -0.4), "z": (1.4, 1)}
PATHS = [["y", "x", "w"], ["y", "z", "w"]]


def ring(bench, model, seed=0, sd=0.0):
    """Four forms, each sharing four items with its two neighbours."""
    pool, forms = bench.items(model, 16, seed), {}
    for k, (name, (A, B)) in enumerate(PLANTED.items()):
        items = bench.before(
            pool.select((pool.names * 2)[4 * k : 4 * k + 8]), 1 if bench.is_rasch(pool) else A, B
        )
        forms[name] = bench.noisy(items, seed + k, sd)
    return forms


def pair_of(constants):
    return np.array([constants.A, constants.B])


@settings(max_examples=3)
@given(seed=st.integers(0, 10_000))
def test_planted_constants_are_recovered(bench, model, seed):
    forms = ring(bench, model, seed)
    planted = {name: (1 if bench.is_rasch(forms["w"]) else A, B) for name, (A, B) in PLANTED.items()}
    together, chained = link_forms(forms, "w"), link_chain(forms, PATHS)
    for name, constants in together.constants.items():
        np.testing.assert_allclose(pair_of(constants), planted[name], atol=1e-7)
    for constants in (chained.constants, *chained.paths.values()):
        np.testing.assert_allclose(pair_of(constants), planted["y"], atol=1e-7)
    np.testing.assert_allclose(bench.values(chained.items), bench.values(together.items["y"]), atol=1e-6)


@pytest.mark.parametrize("model", ["3pl", "pcm", "mixed"])
@pytest.mark.parametrize(
    "solve",
    [
        lambda forms: link_chain(forms, PATHS, None, UNSCREENED, weights=[1, 3]).constants,
        lambda forms: link_forms(forms, "w", Linking("haebara"), UNSCREENED).constants["y"],
        lambda forms: link_forms(forms, "x", None, UNSCREENED).constants["z"],
    ],
    ids=["bisector", "haebara", "stocking_lord"],
)
def test_jacobians_equal_finite_differences(bench, model, solve):
    forms = ring(bench, model, sd=0.1)
    by = {name: bench.direction(items, seed) for seed, (name, items) in enumerate(forms.items())}
    above, below = (
        pair_of(solve({name: bench.nudged(items, step * by[name]) for name, items in forms.items()}))
        for step in (1e-5, -1e-5)
    )
    found = sum(jacobian @ by[name] for name, jacobian in solve(forms).jacobians.items())
    np.testing.assert_allclose(found, (above - below) / 2e-5, rtol=1e-3, atol=1e-4)


def test_the_choice_of_base_changes_nothing_but_the_scale(bench):
    forms = ring(bench, "mixed", sd=0.1)
    on_w, on_z = (link_forms(forms, base, None, UNSCREENED).constants for base in "wz")
    for name in forms:
        moved = on_w["z"].A * pair_of(on_z[name]) + [0, on_w["z"].B]
        np.testing.assert_allclose(moved, pair_of(on_w[name]), atol=1e-6)


def test_the_bisector_of_the_reversed_paths_is_the_inverse(bench):
    forms, linking = ring(bench, "2pl", sd=0.1), Linking(symmetric=True)
    there = link_chain(forms, PATHS, linking).constants
    back = link_chain(forms, [path[::-1] for path in PATHS], linking).constants
    np.testing.assert_allclose(pair_of(back), [1 / there.A, -there.B / there.A], atol=1e-6)


def test_two_forms_at_once_are_their_screened_symmetric_link(bench):
    base = bench.items("2pl", 12)
    new = bench.noisy(Items.of(a=base.a, b=base.b + np.eye(12)[3]), 0)
    errors = {"base": bench.covariance(base), "new": bench.covariance(new)}
    direct = link(
        base, new, Linking(symmetric=True), base_covariance=errors["base"], new_covariance=errors["new"]
    )
    together = link_forms({"new": new, "base": base}, "base", covariances=errors)
    assert [removal.item for removal in together.links["new", "base"].removals] == ["item4"]
    np.testing.assert_allclose(pair_of(together.constants["new"]), pair_of(direct), atol=1e-7)
    np.testing.assert_allclose(together.constants["new"].covariance, direct.screened.covariance, rtol=1e-4)
    assert together.constants["base"].se_A == 0


def test_rasch_anchors_hold_the_unit_between_their_own_forms_only(bench):
    pool = Items.of(["2pl"] * 4 + ["rasch"] * 4 + ["2pl"] * 4, a=1, b=np.tile([-1, -0.3, 0.4, 1.2], 3))
    forms = {"w": bench.before(pool.select(pool.names[:4] + pool.names[8:]), 1.5, 0)}
    forms |= {"x": pool.select(pool.names[:8]), "y": bench.before(pool.select(pool.names[4:]), 1, 0.5)}
    constants = link_forms({name: bench.noisy(forms[name], ord(name)) for name in forms}, "w").constants
    assert pytest.approx(1, abs=1e-12) == constants["x"].A / constants["y"].A
    assert pytest.approx(1.5, abs=0.1) == 1 / constants["x"].A


def test_weights_of_least_variance_beat_their_neighbours(bench):
    forms = ring(bench, "2pl", sd=0.1)
    errors = {name: bench.covariance(items, 0.2 if name == "z" else 0.05) for name, items in forms.items()}
    best = link_chain(forms, PATHS, covariances=errors, weights="least_variance")
    assert best.weights[0] > 0.5
    for change in (0.002, -0.002):
        other = link_chain(
            forms, PATHS, covariances=errors, weights=best.weights + np.array([change, -change])
        )
        assert other.constants.covariance.trace() > best.constants.covariance.trace()


def test_warnings_name_their_forms(bench):
    forms = ring(bench, "nominal")
    assert link_chain(forms, PATHS).warnings[0].startswith("y to x: stocking_lord scores")
    thin = link_forms(forms, "w", Linking("haebara", exclude=["item1", "item2"]))
    assert thin.warnings == ("z to w: Too few anchors to count (item3, item4).",)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f: link_chain(f, ["y", "x", "w"]), "a list of paths"),
        (lambda f: link_chain(f, [["y", "v"]]), "no form called v"),
        (lambda f: link_chain(f, [["y", "w"]]), "Too few anchors: w and y"),
        (lambda f: link_chain(f, [["y", "x"], ["y", "z"]]), "y to x, y to z"),
        (lambda f: link_chain(f, PATHS * 2), "more than once"),
        (lambda f: link_chain(f, PATHS, weights=[1, -1]), "one weight"),
        (lambda f: link_chain(f, PATHS, weights="best"), "not 'best'"),
        (lambda f: link_chain(f, PATHS, weights="least_variance"), "every form's covariance"),
        (lambda f: link_forms(f, "v"), "no form called v"),
        (lambda f: link_forms({"w": f["w"]}, "w"), "nothing to link"),
        (lambda f: link_forms(f, "w", Linking("mean_mean")), "cannot use mean_mean"),
        (lambda f: link_forms(f, "w", Linking(exclude=["item1", "item2", "item9", "item10"])), "w, x; y, z"),
    ],
)
def test_refusals_name_the_cause(bench, call, message):
    with pytest.raises(InputError, match=message):
        call(ring(bench, "2pl"))
