"""The one definition of each plot. The report embeds these charts, and a notebook displays them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil, floor

import numpy as np

from irt_core import Items, Population, Quadrature, Scores
from irt_core.arrays import Floats
from irt_pipeline.report.chart import Axis, Bars, Chart, Dots, Frame, Lines

ABILITY = Axis("Ability (θ)", -4, 4)
_TEST_POINTS = 161
_ITEM_POINTS = 81
_ITEM_SIZE = (280, 190)
_SCORE_BIN = 0.25
# A dot for fewer examinees would be noise, and would come close to showing one person's result.
_FEWEST_PER_DOT = 10


def ability_axis(groups: Sequence[Population]) -> Axis:
    """-4 to 4, widened to hold three standard deviations of every group."""
    low = min(ABILITY.low, *(floor(group.mean - 3 * group.sd) for group in groups))
    high = max(ABILITY.high, *(ceil(group.mean + 3 * group.sd) for group in groups))
    return Axis(ABILITY.label, low, high)


@dataclass(frozen=True, eq=False)
class FormPlots:
    """Plots of a whole test. `exposure` is the share of examinees who get each item, by default all."""

    items: Items
    ability: Axis = ABILITY
    exposure: Floats | None = None

    def information(self) -> Chart:
        axis = Axis.up_to("Information", self._information.max())
        return Chart("Test information", Frame(self.ability, axis), [self._line(self._information)])

    def standard_error(self, scores: Scores | None = None) -> Chart:
        """1 / sqrt(information), with dots for the mean standard error of the scores at each ability."""
        with np.errstate(divide="ignore"):
            error = 1 / np.sqrt(self._information)
        dots = [_mean_errors(scores)] if scores else []
        # The error grows without limit in the tails, which would flatten the part that matters.
        highest = min(error.max(), 4 * error.min(), 10)
        axis = Axis.up_to("Standard error", max([highest, *(dot.y.max(initial=0) for dot in dots)]))
        return Chart("Conditional standard error", Frame(self.ability, axis), [self._line(error), *dots])

    def characteristic_curve(self) -> Chart:
        highest = float(self._weights @ (self.items.n_categories - 1))
        frame = Frame(self.ability, Axis("Expected total score", 0, highest or 1))
        curve = self._weights @ self.items.expected_scores(self._theta)
        return Chart("Test characteristic curve", frame, [self._line(curve)])

    @cached_property
    def _theta(self) -> Floats:
        return np.linspace(self.ability.low, self.ability.high, _TEST_POINTS)

    @cached_property
    def _weights(self) -> Floats:
        return np.where(self.items.usable, 1.0 if self.exposure is None else self.exposure, 0.0)

    @cached_property
    def _information(self) -> Floats:
        return self._weights @ self.items.information(self._theta)

    def _line(self, values: Floats) -> Lines:
        return Lines(self._theta, values[None])


def score_histogram(scores: Scores, ability: Axis = ABILITY) -> Chart:
    """The axis is widened where a score lies beyond it."""
    theta = scores.theta[np.isfinite(scores.theta)]
    low, high = floor(theta.min(initial=ability.low)), ceil(theta.max(initial=ability.high))
    counts, edges = np.histogram(theta, round((high - low) / _SCORE_BIN), (low, high))
    frame = Frame(Axis(ability.label, low, high), Axis.up_to("Examinees", max(counts.max(), 4)))
    return Chart("Score distribution", frame, [Bars(edges, counts.astype(float))])


def group_densities(groups: Sequence[Population]) -> Chart:
    lines = []
    for colour, group in enumerate(groups):
        grid = Quadrature(_TEST_POINTS, group.mean - 6 * group.sd, group.mean + 6 * group.sd)
        nodes, weights = group.discretise(grid if group.nodes is None else None)
        lines.append(Lines(nodes, (weights / np.gradient(nodes))[None], colour=colour))
    frame = Frame(ability_axis(groups), Axis.up_to("Density", max(line.y.max() for line in lines)))
    return Chart("Estimated ability distributions", frame, lines, [group.name for group in groups])


def item_curves(items: Items, ability: Axis = ABILITY) -> dict[str, Chart]:
    """By name, for each item with estimates: P(right), each category's probability, or the expected mark."""
    theta = np.linspace(ability.low, ability.high, _ITEM_POINTS)
    charts = {}
    for family in items.families:
        model = family.model
        polytomous = model.n_categories > 2
        if polytomous:
            curves = model.probability(family.params, theta)
        else:
            curves = model.expected_score(family.params, theta)[:, None]
        label = "Probability" if model.categorical else "Expected mark"
        frame = Frame(ability, Axis(label, 0, 1), *_ITEM_SIZE)
        for position, curve in zip(family.positions, curves, strict=True):
            name = items.names[position]
            labels = _score_labels(items.collapse.get(name, range(model.n_categories))) if polytomous else ()
            charts[name] = Chart(f"{name}: {label.lower()} by ability", frame, [Lines(theta, curve, labels)])
    return charts


def _score_labels(categories: Sequence[int]) -> list[str]:
    """Each category under the scores that it stands for, such as "1+2" where those two were merged."""
    return [
        "+".join(str(score) for score, category in enumerate(categories) if category == wanted)
        for wanted in range(max(categories) + 1)
    ]


def _mean_errors(scores: Scores) -> Dots:
    known = np.isfinite(scores.theta) & np.isfinite(scores.se)
    theta, se = scores.theta[known], scores.se[known]
    bins = np.floor(theta / _SCORE_BIN).astype(int)
    bins -= bins.min(initial=0)
    counts = np.bincount(bins)
    shown = counts >= _FEWEST_PER_DOT
    x, y = (np.bincount(bins, values)[shown] / counts[shown] for values in (theta, se))
    return Dots(x, y)
