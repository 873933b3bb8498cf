from dataclasses import replace

import numpy as np
import pytest

from irt_core import (
    MODELS,
    Constraints,
    Estimation,
    Form,
    Items,
    Population,
    Sample,
    calibrate,
    random_items,
    simulate,
)
from irt_pipeline.flags import Flag, calibration_flags, flags_frame


def flags_of(calibration, D=1.0):
    return calibration_flags(calibration, calibration.standard_errors(), D)


def codes(flags):
    return [(flag.code, flag.item) for flag in flags]


@pytest.fixture(scope="module")
def responses():
    return simulate(random_items("2pl", 12, seed=1), 1500).responses


@pytest.fixture(scope="module")
def clean(responses):
    return calibrate(responses, "2pl")


@pytest.fixture
def flags_for(clean):
    """The flags of chosen parameters, as if a calibration had found them."""

    def flags(items, D=1.0, errors=None, **changes):
        size = len(items)
        found = replace(clean, items=items, status=("estimated",) * size, n=np.full(size, 1500), **changes)
        table = {column: np.full(size, (errors or {}).get(column, 0.1)) for column in items.columns}
        return calibration_flags(found, replace(clean.standard_errors(), columns=table), D)

    return flags


@pytest.mark.parametrize("model", MODELS)
def test_clean_data_raise_next_to_nothing(model):
    items = random_items(model, 20, categories=3, seed=2)
    operations = {"all": np.ones(20), "own": items.b} if model == "lltm" else {}
    fit = calibrate(simulate(items, 3000).responses, model, constraints=Constraints(operations=operations))
    assert [flag.severity for flag in flags_of(fit)] in ([], ["warning"])


@pytest.mark.parametrize("model", [name for name in MODELS if MODELS[name].slope_rule == "free"])
def test_a_falling_curve_is_a_negative_slope(model, flags_for):
    items = random_items(model, 3, categories=2 if model == "nominal" else 4)
    assert codes(flags_for(items.rescale(-1))) == [("negative_slope", name) for name in items.names]


@pytest.mark.parametrize("model", ["2pl", "3pl", "graded", "gpcm", "continuous"])
def test_a_miskeyed_item_comes_first(model):
    items = random_items(model, 15, categories=3, seed=3)
    responses = simulate(items, 2000).responses
    responses[:, 2] = items.n_categories[2] - 1 - responses[:, 2]
    first = flags_of(calibrate(responses, model))[0]
    assert (first.severity, first.item) == ("serious", "item3")
    assert "key" in first.message
    # A guessing floor can absorb the whole item, which then has no estimates.
    assert first.code == "negative_slope" or (model, first.code) == ("3pl", "set_aside")


def test_unordered_categories_have_no_direction_but_can_be_flat_or_extreme(flags_for):
    slope = [[1, 0, -1], [0.05, -0.1, 0.05], [0, -1, 1]]
    flags = flags_for(Items.of("nominal", slope=slope, intercept=[[0, 0, 0], [0, 0, 0], [0, 5, -5]]))
    assert codes(flags) == [("near_zero_slope", "item2"), ("extreme_difficulty", "item3")]
    assert [flag.value for flag in flags] == pytest.approx([0.15, 5])


@pytest.mark.parametrize(
    ("model", "b", "limit"),
    [("2pl", 0, 0.3), ("2pno", 0, 0.3 / 1.7), ("graded", [[-1, 0, 1]], 0.3), ("gpcm", [[-1, 0, 1]], 0.1)],
)
def test_the_lowest_slope_suits_the_model(model, b, limit, flags_for):
    assert flags_for(Items.of(model, a=1.01 * limit, b=b)) == []
    (flag,) = flags_for(Items.of(model, a=0.99 * limit, b=b))
    assert (flag.code, flag.threshold) == ("near_zero_slope", pytest.approx(limit))


def test_slopes_are_quoted_in_the_metric_of_the_output(flags_for):
    items = Items.of(["2pl", "2pno", "2pl"], a=[0.17, 0.17, 0.31], b=0)
    logistic, normal = flags_for(items, D=1.7)
    assert (logistic.value, logistic.threshold, normal.value) == pytest.approx((0.1, 0.3 / 1.7, 0.17))
    assert "D = 1.7" in logistic.message
    assert "D = 1)" in normal.message


def test_a_flat_item_is_not_also_extreme_and_imprecise(flags_for):
    assert codes(flags_for(Items.of(a=0.01, b=90), errors={"b": 50})) == [("near_zero_slope", "item1")]


def test_a_slope_of_exactly_zero(flags_for):
    items = Items.of("nominal", slope=[[0, 0, 0]], intercept=[[0, 1, 0]])
    assert codes(flags_for(items)) == codes(flags_for(Items.of(a=0, b=0))) == [("near_zero_slope", "item1")]


def test_difficulty_is_judged_against_the_groups(flags_for):
    items = Items.of(a=1, b=[4.5, -4.5, 3.9])
    assert [(flag.value, flag.threshold) for flag in flags_for(items)] == [(4.5, 4), (-4.5, -4)]
    assert codes(flags_for(items, groups=(Population(), Population(3)))) == [("extreme_difficulty", "item2")]


def test_one_threshold_may_lie_far_out_but_not_run_away(flags_for):
    (flag,) = flags_for(Items.of("gpcm", a=1, b=[[-1, 0, 6], [-40, 0, 41]]))
    assert (flag.code, flag.item, flag.value) == ("extreme_difficulty", "item2", pytest.approx(41))


def test_the_worst_standard_error_is_named(flags_for):
    (flag,) = flags_for(Items.of(a=1, b=0), D=1.7, errors={"a": 3.4, "b": 2, "intercept": 9})
    assert (flag.code, flag.value, flag.threshold) == ("imprecise_estimate", 2, pytest.approx(1 / 1.7))
    assert "error of a " in flag.message


def test_only_an_item_with_no_errors_at_all_is_flagged_for_it(flags_for):
    assert flags_for(Items.of(a=1, b=0), errors={"a": np.nan}) == []
    (flag,) = flags_for(Items.of(a=1, b=0), errors={"a": np.nan, "b": np.nan})
    assert (flag.code, flag.value) == ("imprecise_estimate", None)


def test_an_unfinished_calibration_is_serious(responses):
    fit = calibrate(responses, "3pl", estimation=Estimation(max_cycles=1))
    first = calibration_flags(fit, None)[0]
    assert (first.code, first.severity, first.item) == ("not_converged", "serious", None)


def test_items_set_aside_keep_their_reasons(responses):
    responses = responses.copy()
    responses[:, 0], responses[:, 1] = -1, 0
    fit = calibrate(responses, "2pl")
    flags = flags_of(fit)
    assert codes(flags) == [("set_aside", "item2"), ("set_aside", "item1")]
    assert [flag.severity for flag in flags] == ["serious", "warning"]
    assert all(fit.set_aside[flag.item].message in flag.message for flag in flags)


def test_few_responses_matter_only_where_the_item_is_estimated(responses, clean):
    responses = responses.copy()
    responses[99:, :2] = -1
    fit = calibrate(responses, "2pl", constraints=Constraints(fixed=clean.items.select(["item1", "item3"])))
    few = [(flag.item, flag.value) for flag in flags_of(fit) if flag.code == "few_responses"]
    assert few == [("item2", 99)]


def test_a_table_of_patterns_is_not_a_small_sample(responses):
    patterns, counts = np.unique(responses[:, :5], axis=0, return_counts=True)
    assert flags_of(calibrate(patterns, "2pl", sample=Sample(weights=counts, weight_kind="frequency"))) == []


def test_a_collapse_is_spelt_out():
    responses = simulate(random_items("graded", 6, categories=4), 1500).responses
    responses[responses[:, 0] == 2, 0] = 1
    (flag,) = flags_of(calibrate(responses, "graded", form=Form(names=list("uvwxyz"))))
    assert (flag.code, flag.item, flag.value, flag.threshold) == ("collapsed_categories", "u", 3, 4)
    assert "0, 1, 2, 3 count as categories 0, 1, 1, 2" in flag.message


def test_the_frame_puts_the_most_serious_first_and_keeps_its_columns_when_empty():
    frame = flags_frame(
        [Flag("x", "note", "q", 1, 2.5, "Look."), Flag("y", "serious", None, None, None, "Act.")]
    )
    assert frame.rows() == [("y", "serious", None, None, None, "Act."), ("x", "note", "q", 1.0, 2.5, "Look.")]
    assert frame.columns == ["code", "severity", "item", "value", "threshold", "message"]
    assert flags_frame([]).schema == frame.schema
