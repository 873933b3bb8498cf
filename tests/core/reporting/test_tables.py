import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from irt_core import InputError, Items, random_items, simulate, total_information, true_score
from irt_core.equating import Equated, equate
from irt_core.reporting import (
    Attemptedness,
    ConversionTable,
    Levels,
    ReportingScale,
    conversion_table,
    impact,
)
from irt_core.scales import LinearScale
from irt_core.scoring.score import score

ITEMS = random_items("graded", 15, 3, seed=5)
SCALE = ReportingScale(LinearScale(100, 500), 10, 200, 800, levels=Levels("ABC", (450, 600)))


def test_a_table_inverts_the_curve_and_carries_its_errors():
    table = conversion_table(ITEMS, SCALE)
    theta = table.rows.theta[1:-1]
    np.testing.assert_allclose(true_score(ITEMS, theta), table.raw[1:-1])
    # A summed score holds a little less information than the whole pattern.
    excess = table.rows.se[1:-1] * np.sqrt(total_information(ITEMS, theta)) / 100
    assert ((excess >= 1) & (excess < 1.2)).all()
    assert table.rows.level[table.raw_cuts].tolist() == ["B", "C"]
    assert table.rows.level[table.raw_cuts - 1].tolist() == ["A", "B"]


@given(st.sampled_from(["3pl", "4pl", "gpcm"]), st.sampled_from(["tcc", "eapsum"]), st.integers(0, 1000))
def test_looking_up_the_table_equals_scoring_the_responses(model, method, seed):
    items = random_items(model, 20, 3, seed)
    responses = simulate(items, np.linspace(-5, 5, 100), seed=seed).responses
    scores = score(responses, items, method)
    direct, looked_up = (
        SCALE.report(scores.theta, scores.se),
        conversion_table(items, SCALE, method).convert(responses.sum(axis=1)),
    )
    assert impact(direct, looked_up).changed == 0
    np.testing.assert_allclose(looked_up.se, direct.se, rtol=1e-3)


def test_a_raw_score_of_zero_is_not_a_blank_paper():
    scale = ReportingScale(SCALE.line, lowest=200, attemptedness=Attemptedness(3, blank_score=0))
    table = conversion_table(ITEMS, scale)
    reported = table.convert([0, 0, 2, np.nan], answered=[15, 0, 2, 0])
    np.testing.assert_array_equal(reported.score, [table.rows.score[0], 0, np.nan, np.nan])
    assert table.rows.score[0] >= 200


def test_true_score_equating_leads_to_the_new_forms_own_table():
    new, scale = random_items("gpcm", 12, 3, seed=6), ReportingScale(SCALE.line, None)
    through_base = conversion_table(ITEMS, scale).for_new_form(equate(new, ITEMS))
    np.testing.assert_allclose(
        through_base.rows.score[3:-3], conversion_table(new, scale).rows.score[3:-3], atol=2
    )


def test_equivalents_are_interpolated_before_rounding_and_stop_at_the_tables_ends():
    base = ConversionTable(ReportingScale().report([10.4, 12.4, 20.0], [1, 1, 1]))
    table = base.for_new_form(Equated("linear", np.array([-0.7, 0.1, 1.5, 2.4]), 2))
    assert table.rows.score.tolist() == [10, 11, 16, 20]


def test_the_conditional_error_is_the_spread_of_simulated_reported_scores():
    table = conversion_table(ITEMS, SCALE)
    for theta in (0.0, 3.0):
        totals = simulate(ITEMS, np.full(40_000, theta)).responses.sum(axis=1)
        assert table.conditional_sem(ITEMS, theta) == pytest.approx(
            table.convert(totals).score.std(), rel=0.02
        )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda table: table.convert([31, 2.5, -1]), "without -1.0, 2.5, 31.0"),
        (lambda table: table.for_new_form(Equated("mean", np.arange(3.0), 2)), "base form's table"),
        (lambda table: table.conditional_sem(Items.of(a=[1], b=[0]), [0]), "this form's items"),
        (lambda table: ConversionTable(SCALE.report([0, 1, 0.5], [1, 1, 1])), "raw score of 2"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call(conversion_table(ITEMS, SCALE))
