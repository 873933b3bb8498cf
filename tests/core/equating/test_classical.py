import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from irt_core import InputError, Population, random_items, simulate
from irt_core.equating import ClassicalEquating, LogLinear, ScoreCounts, equate, presmooth
from irt_core.equating.methods import ANCHOR_METHODS, RANDOM_GROUPS_METHODS

METHODS = [*RANDOM_GROUPS_METHODS, *ANCHOR_METHODS]
POOL = random_items("2pl", 36, seed=4)
ANCHOR, NEW, BASE = np.arange(8), np.arange(8, 22), np.arange(22, 36)


def sitting(own, method, mean=0.0, examinees=3000, seed=0, internal=True):
    responses = simulate(POOL, examinees, Population(mean), seed).responses
    anchors = responses[:, ANCHOR].sum(axis=1)
    totals, highest = responses[:, own].sum(axis=1) + internal * anchors, len(own) + internal * len(ANCHOR)
    if method in RANDOM_GROUPS_METHODS:
        return ScoreCounts.of(totals, highest)
    return ScoreCounts.with_anchor(totals, anchors, (highest, len(ANCHOR)), internal=internal)


@pytest.mark.parametrize("method", METHODS)
def test_a_form_equated_to_itself_is_unchanged(method):
    scores = sitting(NEW, method)
    result = equate(scores, scores, method)
    np.testing.assert_allclose(result.equivalents, result.scores, atol=1e-9)


@pytest.mark.parametrize(
    "method", ["tucker", "levine", "levine_true_score", "braun_holland", "chained_linear"]
)
def test_linear_methods_are_symmetric(method):
    new, base = sitting(NEW, method, 0.4), sitting(BASE, method, examinees=2000, seed=1)
    there, back = equate(new, base, method).equivalents, equate(base, new, method).equivalents
    np.testing.assert_allclose(back[0] + (back[1] - back[0]) * there, np.arange(len(there)), atol=1e-9)


@given(*[st.lists(st.integers(0, 9), min_size=2, max_size=12).filter(lambda c: np.count_nonzero(c) > 1)] * 2)
def test_equipercentile_equivalents_rise_and_keep_their_percentile_rank(new, base):
    def rank(points, counts):
        return np.interp(points, np.arange(len(counts) + 1) - 0.5, np.cumsum([0, *counts]) / sum(counts))

    result = equate(ScoreCounts(new), ScoreCounts(base), "equipercentile")
    assert (np.diff(result.equivalents) > -1e-9).all()
    np.testing.assert_allclose(rank(result.equivalents, base), rank(result.scores, new), atol=1e-9)


def test_a_rank_that_falls_in_a_gap_takes_its_middle_and_has_no_delta_error():
    result = equate(ScoreCounts([10, 20, 10]), ScoreCounts([20, 0, 0, 0, 20]), "equipercentile")
    np.testing.assert_allclose(result.equivalents, [-0.25, 2, 4.25])
    assert np.isnan(result.standard_errors()).tolist() == [False, True, False]


@pytest.mark.parametrize("internal", [True, False])
@pytest.mark.parametrize(
    "method", ["levine", "levine_true_score", "chained_linear", "chained_equipercentile"]
)
def test_the_anchor_removes_a_difference_between_the_groups(method, internal):
    new, base = (sitting(NEW, method, mean, 40_000, seed, internal) for seed, mean in enumerate([0.4, 0]))
    result = equate(new, base, method)
    middle = len(result.scores) // 2
    gap = np.average(result.scores, weights=new.table.sum(axis=1)) - np.average(
        result.scores, weights=base.table.sum(axis=1)
    )
    # Only Levine's methods allow for the anchor's unreliability, so chaining keeps some of the gap.
    assert abs(result.equivalents[middle] - middle) < gap * (0.06 if "levine" in method else 0.2)


def test_an_anchor_score_that_one_group_lacks_borrows_from_its_neighbours():
    new, base = ScoreCounts([[6, 0, 0], [0, 0, 6]], False), ScoreCounts([[0, 3, 0], [0, 1, 2]], False)
    result = equate(new, base, "braun_holland", ClassicalEquating(new_weight=0))
    share = 4 / 6 * 0.5 + 2 / 6
    np.testing.assert_allclose(result.equivalents, 0.5 + 0.5 * ([0, 1] - np.array(share)) / np.sqrt(2 / 9))


@pytest.mark.parametrize("smoothing", [None, LogLinear()])
@pytest.mark.parametrize("method", METHODS)
def test_delta_and_bootstrap_errors_agree(method, smoothing):
    new, base = sitting(NEW, method, 0.3), sitting(BASE, method, examinees=2501, seed=1)
    result = equate(new, base, method, ClassicalEquating(presmoothing=smoothing))
    np.testing.assert_allclose(result.bootstrap_errors(500)[6:-6], result.standard_errors()[6:-6], rtol=0.15)


def test_the_delta_error_is_the_true_one_where_lords_is_too_large():
    result = equate(ScoreCounts([2000, 6000, 2000]), ScoreCounts([3000, 5000, 2000]), "equipercentile")
    resampled = result.bootstrap_errors(20_000)
    np.testing.assert_allclose(result.standard_errors(), resampled, rtol=0.02)
    assert (result.lord_errors() > 1.1 * resampled).all()


def test_the_bootstrap_follows_its_seed():
    result = equate(sitting(NEW, "linear"), sitting(BASE, "linear", seed=1), "linear")
    assert (result.bootstrap_errors(50, seed=3) == result.bootstrap_errors(50, seed=3)).all()
    assert (result.bootstrap_errors(50, seed=3) != result.bootstrap_errors(50, seed=4)).all()


@given(st.integers(1, 8), st.floats(0.15, 0.85), st.integers(0, 1000))
def test_presmoothing_keeps_the_moments_of_a_long_test_with_empty_tails(degree, ease, seed):
    random = np.random.default_rng(seed)
    scores = ScoreCounts.of(random.binomial(200, random.beta(30 * ease, 30 * (1 - ease), 2000)), 200)
    powers = ((np.arange(201) - 200 * ease) / 40) ** np.arange(degree + 1)[:, None]
    fitted = presmooth(scores, LogLinear(degree))
    np.testing.assert_allclose(powers @ fitted.counts / 2000, powers @ scores.counts / 2000, atol=1e-6)


def test_small_groups_can_be_smoothed_hard_and_resampled():
    new, base = (sitting(own, "tucker", 1.5, 100, seed) for seed, own in enumerate([NEW, BASE]))
    result = equate(
        new, base, "chained_equipercentile", ClassicalEquating(presmoothing=LogLinear(6, 4, (2, 2)))
    )
    assert np.isfinite(result.bootstrap_errors(200)).all()


def test_presmoothing_leaves_impossible_cells_empty_and_keeps_the_cross_moments():
    scores = sitting(NEW, "tucker")
    fitted = presmooth(scores, LogLinear(cross=(2, 1))).counts
    assert ((fitted > 0) == scores.possible).all()
    product = np.outer(np.arange(23) ** 2, np.arange(9))
    assert (fitted * product).sum() == pytest.approx((scores.counts * product).sum())


PLAIN, PAIRED = ScoreCounts([3, 4, 5]), ScoreCounts([[0, 5], [5, 0]], False)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ScoreCounts.of([1, 2.5, np.nan], 5), "whole number"),
        (lambda: ScoreCounts.of([1, 6], 5), "from 0 to 5"),
        (lambda: ScoreCounts.of([2, 2], 5), "do not vary"),
        (lambda: ScoreCounts([0.5, 0.5]), "not shares"),
        (lambda: ScoreCounts([1, -1]), "0 or more"),
        (lambda: ScoreCounts([[1, 2], [3, 4]]), "Set internal"),
        (lambda: ScoreCounts.with_anchor([0, 3], [1, 2], (5, 2), internal=True), "impossible"),
        (lambda: ScoreCounts.with_anchor([0, 3], [1], (5, 2), internal=True), "pairs"),
        (lambda: equate(PLAIN, PLAIN, "tucker"), "one anchor"),
        (lambda: equate(PAIRED, PAIRED, "linear"), "ignore the anchor"),
        (lambda: equate(PAIRED, PAIRED, "levine"), "correlate positively"),
        (lambda: equate(PLAIN, PLAIN, "kernel"), "Choose from"),
        (lambda: equate(PLAIN, PLAIN, "linear").bootstrap_errors(1), "at least 2"),
        (lambda: equate(ScoreCounts([1, 1]), PLAIN, "linear").bootstrap_errors(), "too small"),
        (lambda: equate(PLAIN, PLAIN, "linear").lord_errors(), "unsmoothed equipercentile"),
        (lambda: presmooth(PLAIN, LogLinear(3)), "lower degree"),
        (lambda: LogLinear(0), "from 1 to 10"),
        (lambda: ClassicalEquating(new_weight=1.5), "from 0 to 1"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()
