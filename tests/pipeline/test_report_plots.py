"""Each plot is read as a person reads it: marks are turned into numbers by the labels on its axes."""

from xml.etree import ElementTree

import numpy as np
import pytest

from irt_core import MODELS, Items, Population, Scores, random_items, total_information, true_score
from irt_pipeline.report.plots import FormPlots, ability_axis, group_densities, item_curves, score_histogram


class Reading:
    def __init__(self, chart):
        self.root = ElementTree.fromstring(chart.svg())
        self.area = self.root.find("{*}svg")
        ticks = [text for text in self.root.find("{*}g") if text.text[-1].isdigit()]
        self.x = self.scale([tick for tick in ticks if not tick.get("text-anchor")], "x", "width", 0)
        self.y = self.scale([tick for tick in ticks if tick.get("text-anchor")], "y", "height", 1)

    def scale(self, ticks, axis, extent, at):
        values = [float(tick.text.replace("\N{MINUS SIGN}", "-")) for tick in ticks]
        by_pixel = np.polynomial.Polynomial.fit([float(tick.get(axis)) for tick in ticks], values, 1)
        box = np.array(self.area.get("viewBox").split(), dtype=float)
        origin, zoom = float(self.area.get(axis)), float(self.area.get(extent)) / box[2 + at]
        return lambda units: by_pixel(origin + zoom * (np.asarray(units, dtype=float) - box[at]))

    @property
    def lines(self):
        steps = [np.array(path.get("d")[1:].split(), dtype=int) for path in self.area.findall("{*}path")]
        points = [each.reshape(-1, 2).cumsum(axis=0) for each in steps]
        return [(self.x(each[:, 0]), self.y(each[:, 1])) for each in points]

    def numbers(self, tag, *names):
        return np.array(
            [[float(mark.get(name)) for mark in self.area.findall("{*}" + tag)] for name in names]
        )

    @property
    def labels(self):
        return [text.text for text in self.root.findall("{*}text")]


def scores_of(theta, se):
    theta = np.array(theta, dtype=float)
    return Scores(theta, np.array(se, dtype=float), np.ones(len(theta), int), np.isnan(theta) * 1, "eap")


@pytest.mark.parametrize("model", MODELS)
def test_item_curves_are_the_models(model):
    items = random_items(model, 3, categories=4)
    charts = item_curves(items)
    for j, name in enumerate(items.names):
        lines = Reading(charts[name]).lines
        theta = lines[0][0]
        polytomous = items.n_categories[j] > 2
        expected = items.probabilities(theta)[j] if polytomous else items.expected_scores(theta)[[j]]
        assert theta[[0, -1]] == pytest.approx([-4, 4], abs=0.01)
        np.testing.assert_allclose([y for _, y in lines], expected, atol=0.003)


def test_curves_follow_their_items_through_a_mixed_test():
    items = Items.of(
        ["3pl", "2pl", "2pl", "3pl"], a=[1, 2, np.nan, 1], b=[-1, 0, np.nan, 2], c=[0.2, 0, np.nan, 0.1]
    )
    charts = item_curves(items)
    assert set(charts) == {"item1", "item2", "item4"}
    ((theta, right),) = Reading(charts["item4"]).lines
    np.testing.assert_allclose(right, 0.1 + 0.9 / (1 + np.exp(2 - theta)), atol=0.002)


def test_merged_scores_label_their_curve():
    columns = {"a": 1, "b1": -1, "b2": 1}
    items = Items.from_columns(["essay"], ["graded"], columns, collapse={"essay": (0, 1, 1, 2)})
    assert Reading(item_curves(items)["essay"]).labels == ["0", "1+2", "3"]


@pytest.mark.parametrize("model", MODELS)
def test_the_curves_of_the_test_are_the_models(model):
    items = random_items(model, 20, categories=4)
    plots = FormPlots(items, ability_axis([Population(3, 2)]))
    for chart, curve in (
        (plots.information(), total_information),
        (plots.characteristic_curve(), true_score),
        (plots.standard_error(), lambda items, theta: total_information(items, theta) ** -0.5),
    ):
        ((theta, drawn),) = Reading(chart).lines
        top = chart.frame.y.high
        assert theta[[0, -1]] == pytest.approx([-4, 8], abs=0.01)
        np.testing.assert_allclose(
            np.minimum(drawn, top), np.minimum(curve(items, theta), top), atol=top / 250
        )


def test_exposure_weights_the_items():
    items = Items.of(a=[1, 2], b=[0, 1])
    ((theta, drawn),) = Reading(FormPlots(items, exposure=np.array([1, 0.25])).information()).lines
    np.testing.assert_allclose(drawn, np.array([1, 0.25]) @ items.information(theta), atol=0.002)


def test_a_test_with_no_information_still_draws():
    plots = FormPlots(Items.of(a=0, b=0))
    assert Reading(plots.information()).lines[0][1] == pytest.approx(0, abs=0.001)
    assert Reading(plots.standard_error()).lines[0][1].min() > 10


def test_dots_are_mean_errors_and_never_a_few_examinees():
    scores = scores_of([1.05, 1.15] * 5 + [-2] * 9 + [np.nan], [0.3, 0.5] * 5 + [0.9] * 9 + [np.nan])
    plot = Reading(FormPlots(random_items("2pl", 20)).standard_error(scores))
    x, y = plot.numbers("circle", "cx", "cy")
    assert [*plot.x(x), *plot.y(y)] == pytest.approx([1.1, 0.4], abs=0.005)


def test_the_histogram_holds_every_score():
    plot = Reading(score_histogram(scores_of([0.1, 0.2, 0.15, -9.9, 10, np.nan], [1] * 6)))
    x, width, y = plot.numbers("rect", "x", "width", "y")
    assert plot.x(x + width / 2) == pytest.approx([-9.875, 0.125, 9.875], abs=0.01)
    assert plot.y(y) == pytest.approx([1, 3, 1], abs=0.01)


def test_group_densities():
    flat = Population.histogram(np.linspace(-0.95, 0.95, 20), np.ones(20), "flat")
    plot = Reading(group_densities([Population(1, 0.25, "<narrow> & high"), flat]))
    (theta, normal), (_, level) = plot.lines
    np.testing.assert_allclose(normal, np.exp(-2 * (theta - 1) ** 2) / np.sqrt(np.pi / 2), atol=0.003)
    assert level == pytest.approx(0.5, abs=0.002)
    assert plot.labels == ["<narrow> & high", "flat"]
