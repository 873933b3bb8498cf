from decimal import ROUND_FLOOR, Decimal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from irt_core import InputError
from irt_core.reporting import Attemptedness, Levels, ReportingScale, impact
from irt_core.scales import LinearScale

STEPS = st.sampled_from([0.01, 0.1, 0.25, 0.5, 1, 2, 5, 10])


def report(scale, theta, answered=None):
    return scale.report(theta, np.full(len(theta), 0.3), answered)


@pytest.mark.parametrize(
    ("value", "step", "expected"),
    [(0.5, 1, 1), (2.5, 1, 3), (-2.5, 1, -2), (1.005, 0.01, 1.01), (0.35, 0.1, 0.4), (0.26, 0.1, 0.3),
     (505, 10, 510), (502.4999, 5, 500), (6.25, 0.5, 6.5), (0.123, None, 0.123)],
)  # fmt: skip
def test_halves_go_up(value, step, expected):
    assert report(ReportingScale(step=step), [value]).score[0] == expected


@given(st.integers(1, 1500), st.integers(-30_000, 30_000), STEPS)
def test_rounding_equals_decimal_arithmetic(slope, intercept, step):
    hundredths, unit = range(-400, 401), Decimal(str(step))
    exact = [Decimal(slope * h) / 1000 + Decimal(intercept) / 10 for h in hundredths]
    expected = [float((x / unit + Decimal("0.5")).to_integral_value(ROUND_FLOOR) * unit) for x in exact]
    scale = ReportingScale(LinearScale(slope / 10, intercept / 10), step)
    assert report(scale, np.array(hundredths) / 100).score.tolist() == expected


def test_the_smarter_balanced_rule():
    levels = Levels(("1", "2"), (-1.646,), "theta")
    scale = ReportingScale(LinearScale(85.8, 2508.2), 1, 2114, 2623, theta_se_cap=2.5, levels=levels)
    # -1.65 is below the cut in theta, but it is reported as 2367, and that decides.
    reported = scale.report([-6, -1.66, -1.65, 0, 3], [4, 0.3, 0.3, 0.25, 0.5])
    assert scale.cuts.tolist() == [2367]
    assert reported.score.tolist() == [2114, 2366, 2367, 2508, 2623]
    assert reported.level.tolist() == ["1", "1", "2", "2", "2"]
    assert reported.status.tolist() == ["raised_to_lowest", "ok", "ok", "ok", "lowered_to_highest"]
    assert reported.theta[[0, -1]].tolist() == [-6, 3]
    np.testing.assert_allclose(reported.se, 85.8 * np.array([2.5, 0.3, 0.3, 0.25, 0.5]))


def test_the_enem_rule_gives_a_blank_paper_zero_and_an_absentee_nothing():
    scale = ReportingScale(LinearScale(129.646, 500.02), 0.1, attemptedness=Attemptedness(blank_score=0))
    reported = report(scale, [1.0, -1.4, -1.4, np.nan], answered=[45, 1, 0, 0])
    np.testing.assert_array_equal(reported.score, [629.7, 318.5, 0, np.nan])
    assert reported.status.tolist() == ["ok", "ok", "blank", "no_responses"]
    assert np.isnan(reported.se).tolist() == [False, False, True, True]
    assert reported.level.tolist() == [""] * 4


def test_too_few_answers_earn_no_score_and_no_level():
    scale = ReportingScale(levels=Levels(("fail", "pass"), (1,)), attemptedness=Attemptedness(5))
    reported = report(scale, [2, 2, 2], answered=[0, 4, 5])
    np.testing.assert_array_equal(reported.score, [np.nan, np.nan, 2])
    assert reported.level.tolist() == ["", "", "pass"]
    assert reported.status.tolist() == ["too_few_answers", "too_few_answers", "ok"]


@given(STEPS, st.integers(3000, 4800), st.integers(5000, 7000), st.booleans())
def test_levels_follow_the_reported_score_and_change_at_the_theta_cuts(step, low, high, in_theta):
    line, cuts = LinearScale(93.7, 501.3), np.array([low, high]) / 10
    levels = Levels("ABC", line.ability(cuts), "theta") if in_theta else Levels("ABC", cuts)
    scale = ReportingScale(line, step, 200, 800, levels=levels)
    reported = report(scale, np.linspace(-4, 4, 5001))
    assert (reported.level_codes == (reported.score[:, None] >= scale.cuts).sum(axis=1)).all()
    assert report(scale, scale.theta_cuts).level.tolist() == ["B", "C"]
    assert report(scale, scale.theta_cuts - 1e-8).level.tolist() == ["A", "B"]


def test_impact_counts_changes_of_score_and_level():
    scale = ReportingScale(step=0.1, levels=Levels(("low", "middle", "high"), (500.3, 600)))
    before = report(scale, [500.2, 600.2, 610, 450.01, np.nan, 700, np.nan])
    after = report(scale, [500.3, 600.3, 499, 450.04, 650, np.nan, np.nan])
    found = impact(before, after)
    assert (found.examinees, found.compared, found.gained_score, found.lost_score) == (7, 4, 1, 1)
    assert (found.changed, found.raised, found.lowered) == (3, 2, 1)
    assert (found.changed_level, found.moved_up, found.moved_down) == (2, 1, 1)
    assert found.transitions.tolist() == [[1, 1, 0], [0, 0, 0], [1, 0, 1]]
    assert [part.tolist() for part in found.change_counts()] == [[-111, 0, 0.1], [1, 1, 2]]
    sizes = found.mean_change, found.mean_absolute_change, found.largest_absolute_change
    assert sizes == pytest.approx((-27.7, 27.8, 111))


def test_impact_without_levels_or_scores():
    found = impact(report(ReportingScale(), [np.nan]), report(ReportingScale(), [1]))
    assert (found.compared, found.changed, found.changed_level) == (0, 0, 0)
    assert np.isnan(found.mean_change)


PASS_FAIL = Levels(("fail", "pass"), (0,))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ReportingScale(step=0), "positive step"),
        (lambda: ReportingScale(lowest=5, highest=5), "below the highest"),
        (lambda: ReportingScale(theta_se_cap=0), "must be positive"),
        (lambda: ReportingScale(lowest=0, levels=PASS_FAIL), "no reportable score"),
        (lambda: ReportingScale(highest=-1, levels=PASS_FAIL), "no reportable score"),
        (lambda: ReportingScale(step=10, levels=Levels("ABC", (501, 509))), "no reportable score"),
        (lambda: Levels("AB", (1, 2)), "own name"),
        (lambda: Levels("AAB", (1, 2)), "own name"),
        (lambda: Levels("ABC", (2, 1)), "rising order"),
        (lambda: Levels("AB", (1,), "raw"), "metric"),
        (lambda: Attemptedness(0), "1 or more"),
        (lambda: Attemptedness(blank_score=np.nan), "must be a number"),
        (lambda: report(ReportingScale(attemptedness=Attemptedness()), [0]), "each one answered"),
        (lambda: report(ReportingScale(attemptedness=Attemptedness()), [0], [np.nan]), "0 or more"),
        (lambda: report(ReportingScale(), [np.inf]), "finite"),
        (lambda: ReportingScale().report([0, 1], [0.3]), "one for each"),
        (lambda: impact(report(ReportingScale(), [0]), report(ReportingScale(), [0, 1])), "same people"),
        (
            lambda: impact(report(ReportingScale(), [0]), report(ReportingScale(levels=PASS_FAIL), [0])),
            "same levels",
        ),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()
