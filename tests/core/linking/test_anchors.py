from dataclasses import replace

import numpy as np
import pytest

from irt_core import InputError, Items, Population, random_items
from irt_core.linking import Constants, Linking, Screening, link

BASE = random_items("2pl", 8)


def test_anchors_set_aside_in_either_form_are_left_out_with_the_reason(bench):
    new = bench.before(BASE, 1.2, 0.5).setting_aside(["item2"])
    linked = link(BASE.setting_aside(["item1"]), new, Linking(exclude=["item3"]))
    assert linked.left_out == {
        "item1": "set aside in base",
        "item2": "set aside in new",
        "item3": "excluded on request",
    }
    assert linked.anchors == BASE.names[3:]
    np.testing.assert_allclose(linked.items.b, np.where(new.usable, BASE.b, np.nan))


def test_an_item_without_a_slope_is_no_anchor(bench):
    new = Items.of(a=np.where(np.arange(8) == 0, 0, BASE.a), b=BASE.b)
    linked = link(BASE, new, base_covariance=bench.covariance(BASE), new_covariance=bench.covariance(new))
    assert linked.left_out == {"item1": "no slope in new"}
    assert linked.screened.se_B > 0
    assert np.isfinite(linked.item_covariance.of_item("item2")).all()


def test_rasch_items_typed_as_2pl_are_not_stretched_in_silence():
    def warned(model, stretch):
        base, new = (Items.of(model, a=np.ones(8), b=A * BASE.b + 0.2) for A in (1, stretch))
        return any("only shifted" in warning for warning in link(base, new).warnings)

    assert warned("2pl", 1.1)
    assert not warned("2pl", 1)
    assert not warned("rasch", 1.1)


def test_continuous_items_are_transformed_but_are_no_anchors(bench):
    base = Items.of(["2pl"] * 3 + ["continuous"], a=[1, 2, 1, 1], b=[-1, 0, 1, 0], alpha=[np.nan] * 3 + [0.8])
    linked = link(base, bench.before(base, 2, 1))
    assert list(linked.left_out) == ["item4"]
    assert linked.items.columns["alpha"][3] == pytest.approx(0.8)


def test_anchors_are_compared_only_where_their_scores_were_collapsed_alike():
    items = random_items("gpcm", 7, 3)
    base = replace(items, collapse={"item1": (0, 1, 1, 2), "item2": (0, 0, 1, 2), "item3": (0, 1, 2)})
    columns = {column: items.columns[column].copy() for column in ("a", "b1", "b2")}
    columns["b2"][3] = np.nan
    collapse = {"item1": (0, 1, 1, 2), "item2": (0, 1, 2, 2), "item4": (0, 1, 1)}
    linked = link(base, Items.from_columns(items.names, items.models, columns, collapse=collapse))
    assert list(linked.left_out) == ["item2", "item4"]
    assert linked.left_out["item4"] == "scores are collapsed as (0, 1, 2) in base but (0, 1, 1) in new"
    assert linked.items.collapse == collapse


def test_only_the_named_anchors_are_used():
    assert link(BASE, BASE, Linking(anchors=["item5", "item2", "item7"])).anchors == (
        "item2",
        "item5",
        "item7",
    )


@pytest.mark.parametrize(
    ("new", "linking", "message"),
    [
        (BASE.select(["item1", "item2"]), None, r"Too few anchors.*share 2 .*item1, item2.*needs 3"),
        (Items.of(a=[1], b=[0], names=["other"]), None, r"Too few anchors.*\(none\)"),
        (BASE.setting_aside(BASE.names[2:]), None, r"Too few anchors.*item3 \(set aside in new\)"),
        (BASE.setting_aside(BASE.names), None, "Too few anchors"),
        (random_items("3pl", 8), None, r"item1 \(2pl with 2 categories, against 3pl with 2\)"),
        (BASE.rescale(-1), None, "would not be positive: the slopes"),
        (Items.of(a=BASE.a, b=-BASE.b), Linking("mean_sigma"), "would not be positive: the difficulties"),
        (Items.of(a=BASE.a, b=0), Linking("mean_sigma"), "difficulties do not vary"),
        (Items.of(a=BASE.a * [-1, *[1] * 7], b=BASE.b), Linking("mean_geometric_mean"), "item1, whose slope"),
        (BASE, Linking(anchors=["item1", "itme2"]), "itme2 are not common"),
        (BASE, Linking(exclude=["itme2"]), "itme2 cannot be excluded"),
        (BASE, Linking(population=Population(5000)), "has no minimum"),
    ],
)
def test_refusals_name_the_cause(new, linking, message):
    with pytest.raises(InputError, match=message):
        link(BASE, new, linking)


def test_a_different_number_of_categories_is_refused():
    with pytest.raises(InputError, match="graded with 3 categories, against graded with 4"):
        link(random_items("graded", 4, 3), random_items("graded", 4, 4))


def test_a_method_that_fails_is_reported_without_stopping_the_others():
    items = Items.of(a=[0.8, 1, 1.3], b=0.1)
    linked = link(items, items)
    assert list(linked.constants) == ["mean_mean", "haebara", "stocking_lord"]
    assert "mean_sigma gives no positive slope" in linked.warnings[0]


def test_stocking_lord_warns_of_unordered_categories():
    items = random_items("nominal", 4, 3)
    assert "unordered categories of item1" in link(items, items).warnings[0]
    assert not link(items, items, Linking("haebara")).warnings


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (Linking, {"method": "stocking-lord"}),
        (Linking, {"exclude": "item1"}),
        (Linking, {"min_anchors": 0}),
        (Screening, {"rule": "lord"}),
        (Screening, {"displacement": np.nan}),
        (Screening, {"significance": 1}),
        (Screening, {"min_share": 70}),
        (Screening, {"quartiles": "spss"}),
        (Constants, {"A": -1, "B": 0}),
    ],
)
def test_bad_settings_are_refused(kind, settings):
    with pytest.raises(InputError):
        kind(**settings)
