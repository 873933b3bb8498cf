"""Each plot is read as a person reads it: marks are turned into numbers by the labels on its axes."""

import re
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest

from irt_core import MODELS, Items, Population, Scores, link, random_items, total_information, true_score
from irt_pipeline.report.anchor_plots import anchor_plots
from irt_pipeline.report.item_plots import category_curves, item_curves, option_curves
from irt_pipeline.report.plots import Cut, FormPlots, ability_axis, group_densities
from tests.pipeline.browser import chromium


@pytest.fixture(scope="module")
def read():
    with chromium() as (page, faults):

        def drawn(chart):
            page.set_content(chart.html())
            assert faults == []
            return Reading(page.evaluate("document.querySelector('svg').outerHTML"))

        yield drawn


class Reading:
    def __init__(self, svg):
        self.root = ElementTree.fromstring(svg)
        self.area = self.root.find("svg")

    def x(self, pixels):
        return self.scale("x")(pixels)

    def y(self, pixels):
        return self.scale("y")(pixels)

    def scale(self, axis):
        ticks = self.root.findall(f"g/text[@class='{axis}']")
        values = [float(tick.text.replace("\N{MINUS SIGN}", "-")) for tick in ticks]
        return np.polynomial.Polynomial.fit([float(tick.get(axis)) for tick in ticks], values, 1)

    def points(self, path, attribute):
        """For each such element, the x and the y of its points, in pixels."""
        found = (
            re.findall(r"-?[\d.]+", each.get(attribute).split("m")[0]) for each in self.area.findall(path)
        )
        return [np.array(numbers, dtype=float) for numbers in found]

    @property
    def lines(self):
        return [(self.x(line[::2]), self.y(line[1::2])) for line in self.points("polyline", "points")]

    @property
    def dots(self):
        return np.array([(self.x(x), self.y(y)) for x, y in self.points("path[@class='dot']", "d")])

    def numbers(self, tag, *names):
        return np.array([[float(mark.get(name)) for mark in self.area.findall(tag)] for name in names])

    @property
    def labels(self):
        return [text.text for text in self.root.findall("text")]


def scores_of(theta, se):
    theta = np.array(theta, dtype=float)
    return Scores(theta, np.array(se, dtype=float), np.ones(len(theta), int), np.isnan(theta) * 1, "eap")


@pytest.mark.parametrize("model", MODELS)
def test_item_curves_are_the_models(model, read):
    items = random_items(model, 3, categories=4)
    ((theta, drawn),) = read(item_curves(items)["item2"]).lines
    assert theta[[0, -1]] == pytest.approx([-4, 4], abs=0.01)
    np.testing.assert_allclose(drawn, items.expected_scores(theta)[1], atol=0.003)
    if items.n_categories[1] > 2:
        lines = read(category_curves(items)["item2"]).lines
        np.testing.assert_allclose([y for _, y in lines], items.probabilities(theta)[1], atol=0.003)


def test_curves_follow_their_items_through_a_mixed_test(read):
    items = Items.of(
        ["3pl", "2pl", "2pl", "3pl"], a=[1, 2, np.nan, 1], b=[-1, 0, np.nan, 2], c=[0.2, 0, np.nan, 0.1]
    )
    charts = item_curves(items)
    assert set(charts) == {"item1", "item2", "item4"}
    ((theta, right),) = read(charts["item4"]).lines
    np.testing.assert_allclose(right, 0.1 + 0.9 / (1 + np.exp(2 - theta)), atol=0.002)


def test_merged_scores_label_their_curve(read):
    columns = {"a": 1, "b1": -1, "b2": 1}
    items = Items.from_columns(["essay"], ["graded"], columns, collapse={"essay": (0, 1, 1, 2)})
    assert read(category_curves(items)["essay"]).labels == ["0", "1+2", "3"]


@pytest.mark.parametrize("model", MODELS)
def test_the_curves_of_the_test_are_the_models(model, read):
    items = random_items(model, 20, categories=4)
    plots = FormPlots(items, ability_axis([Population(3, 2)]))
    for chart, curve in (
        (plots.information(), total_information),
        (plots.characteristic_curve(), true_score),
        (plots.standard_error(), lambda items, theta: total_information(items, theta) ** -0.5),
    ):
        ((theta, drawn),) = read(chart).lines
        top = chart.frame.y.high
        assert theta[[0, -1]] == pytest.approx([-4, 8], abs=0.01)
        np.testing.assert_allclose(
            np.minimum(drawn, top), np.minimum(curve(items, theta), top), atol=top / 250
        )


def test_exposure_weights_the_items(read):
    items = Items.of(a=[1, 2], b=[0, 1])
    ((theta, drawn),) = read(FormPlots(items, exposure=np.array([1, 0.25])).information()).lines
    np.testing.assert_allclose(drawn, np.array([1, 0.25]) @ items.information(theta), atol=0.002)


def test_a_test_with_no_information_still_draws(read):
    plots = FormPlots(Items.of(a=0, b=0))
    assert read(plots.information()).lines[0][1] == pytest.approx(0, abs=0.001)
    assert read(plots.standard_error()).lines[0][1].min() > 10


def test_dots_are_mean_errors_and_never_a_few_examinees(read):
    scores = scores_of([1.05, 1.15] * 5 + [-2] * 9 + [np.nan], [0.3, 0.5] * 5 + [0.9] * 9 + [np.nan])
    plot = read(FormPlots(random_items("2pl", 20)).standard_error(scores))
    np.testing.assert_allclose(plot.dots, [[1.1, 0.4]], atol=0.005)


def test_the_histogram_holds_every_score(read):
    scores = scores_of([0.1, 0.2, 0.15, -9.9, 10, np.nan], [1] * 6)
    plot = read(FormPlots(random_items("2pl", 2)).score_distribution(scores))
    x, width, y = plot.numbers("rect", "x", "width", "y")
    assert plot.x(x + width / 2) == pytest.approx([-9.875, 0.125, 9.875], abs=0.01)
    assert plot.y(y) == pytest.approx([1, 3, 1], abs=0.01)


def test_group_densities(read):
    flat = Population.histogram(np.linspace(-0.95, 0.95, 20), np.ones(20), "flat")
    plot = read(group_densities([Population(1, 0.25, "<narrow> & high"), flat]))
    (theta, normal), (_, level) = plot.lines
    np.testing.assert_allclose(normal, np.exp(-2 * (theta - 1) ** 2) / np.sqrt(np.pi / 2), atol=0.003)
    assert level == pytest.approx(0.5, abs=0.002)
    assert plot.labels == ["<narrow> & high", "flat"]


def test_observed_points_stand_against_both_kinds_of_curve(read):
    items = random_items("graded", 2, categories=3)
    shares = [0.7, 0.1, 0, 0.2, 0.3, 0, 0.1, 0.6, 1]
    points = {"category": np.repeat([0, 1, 2], 3), "theta": [-1, 1, 3] * 3, "n": [50, 50, 9] * 3}
    observed = pl.DataFrame({"item": "item2", **points, "observed": shares})
    expected = read(item_curves(items, observed=observed)["item2"]).dots
    np.testing.assert_allclose(expected, [[-1, 0.4], [1, 1.5]], atol=0.005)
    each = read(category_curves(items, observed=observed)["item2"]).dots
    np.testing.assert_allclose(each[:, 1], [0.7, 0.1, 0.2, 0.3, 0.1, 0.6], atol=0.005)


def test_option_curves_carry_their_options_and_skip_an_empty_score_group(read):
    groups = {"group1": [0.8, 0.2], "group2": [None, None], "group3": [0.1, 0.9]}
    rows = {"item": "q", "option": ["A", "B"], "score": [0, 1], "proportion": 0.5, "keyed": True}
    plot = read(option_curves(pl.DataFrame(rows | groups).cast({"group2": pl.Float64}))["q"])
    shares = [plot.y(line[1::2]) for line in plot.points("polyline", "points")]
    np.testing.assert_allclose(shares, [[0.8, 0.1], [0.2, 0.9]], atol=0.002)
    ends = {text.text: plot.y(float(text.get("y")) - 4) for text in plot.root.findall("text")}
    assert ends == pytest.approx({"A": 0.1, "B ✓": 0.9}, abs=0.002)


def test_cuts_are_marked_where_they_lie(read):
    items = random_items("2pl", 20)
    plots = FormPlots(items, cuts=[Cut("Pass", 570, 0.7), Cut("Out of sight", 1400, 9)])
    for chart in (plots.information(), plots.standard_error(), plots.score_distribution(scores_of([0], [1]))):
        plot = read(chart)
        ((x, *_),) = plot.points("path[@class='rule']", "d")
        assert (plot.x(x), plot.labels) == (pytest.approx(0.7, abs=0.005), ["570"])
    assert plots.errors_at_cuts() == pytest.approx(total_information(items, [0.7, 9]) ** -0.5)


def test_the_wright_map_puts_thresholds_beside_the_examinees(read):
    items = Items.of(["2pl", "graded"], a=1, b=[[1.1, np.nan], [-2.1, 30]])
    plot = read(FormPlots(items).wright_map(scores_of([0.6, 0.7], [1, 1])))
    places = {text.text: plot.y(float(text.get("y"))) for text in plot.root.findall("text")}
    assert places == pytest.approx({"item1": 1.125, "item2.1": -2.125, "item2.2↑": 3.875}, abs=0.005)
    y, height = plot.numbers("rect", "y", "height")
    assert plot.y(y + height / 2) == pytest.approx([0.625], abs=0.005)
    bank = read(FormPlots(random_items("2pl", 500)).wright_map(scores_of([0], [1])))
    assert len(bank.points("path[@class='dot']", "d")) == 500


def test_the_anchor_plot_names_the_anchor_that_drifted(read):
    base = random_items("2pl", 20)
    new = Items.of(a=base.a, b=base.b + (np.arange(20) == 3)).rescale(2, 1)
    difficulties, slopes = map(read, anchor_plots(link(base, new), base, D=1.7))
    assert difficulties.labels == ["item4"]
    np.testing.assert_allclose(difficulties.dots[-1], [base.b[3], base.b[3] + 1], atol=0.01)
    np.testing.assert_allclose(slopes.dots[0], base.a[0] / 1.7, atol=0.01)
