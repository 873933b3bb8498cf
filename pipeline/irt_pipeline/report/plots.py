"""Plots of a whole test and its examinees. The report embeds these charts, and a notebook displays them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil, floor
from typing import NamedTuple

import numpy as np

from irt_core import Items, Population, Quadrature, Scores
from irt_core.arrays import Floats, Ints
from irt_core.linking.landmarks import Landmarks
from irt_pipeline.report.chart import Axis, Bars, Chart, Dots, Frame, Lines, Rules, Texts

ABILITY = Axis("Ability (θ)", -4, 4)
# A dot for fewer examinees would be noise, and would come close to showing one person's result.
FEWEST_PER_DOT = 10
_TEST_POINTS = 161
_SCORE_BIN = 0.25
_MAP_SIZE = (1040, 500)
# The items' side of a Wright map is this many times as wide as the examinees', and holds so many letters.
_MAP_RATIO = 3
_MAP_LETTERS = 104


def ability_axis(groups: Sequence[Population]) -> Axis:
    """-4 to 4, widened to hold three standard deviations of every group."""
    low = min(ABILITY.low, *(floor(group.mean - 3 * group.sd) for group in groups))
    high = max(ABILITY.high, *(ceil(group.mean + 3 * group.sd) for group in groups))
    return Axis(ABILITY.label, low, high)


class Cut(NamedTuple):
    """The reported score, and the ability, at which a level begins."""

    level: str
    score: float
    theta: float


@dataclass(frozen=True, eq=False)
class FormPlots:
    items: Items
    ability: Axis = ABILITY
    # The share of examinees who get each item, by default all.
    exposure: Floats | None = None
    cuts: Sequence[Cut] = ()

    def information(self) -> Chart:
        axis = Axis.up_to("Information", self._information.max())
        return self._chart("Test information", axis, self._information)

    def standard_error(self, scores: Scores | None = None) -> Chart:
        """1 / sqrt(information), with dots for the mean standard error of the scores at each ability."""
        with np.errstate(divide="ignore"):
            error = 1 / np.sqrt(self._information)
        dots = [_mean_errors(scores)] if scores else []
        # The error grows without limit in the tails, which would flatten the part that matters.
        highest = min(error.max(), 4 * error.min(), 10)
        axis = Axis.up_to("Standard error", max([highest, *(dot.y.max(initial=0) for dot in dots)]))
        return self._chart("Conditional standard error", axis, error, *dots)

    def errors_at_cuts(self) -> Floats:
        with np.errstate(divide="ignore"):
            return np.asarray(1 / np.sqrt(self._weights @ self.items.information(self._rules.at)))

    def characteristic_curve(self) -> Chart:
        highest = float(self._weights @ (self.items.n_categories - 1))
        curve = self._weights @ self.items.expected_scores(self._theta)
        return self._chart("Test characteristic curve", Axis("Expected total score", 0, highest or 1), curve)

    def score_distribution(self, scores: Scores) -> Chart:
        """The axis is widened where a score lies beyond it."""
        axis, edges, counts = self._histogram(scores)
        frame = Frame(axis, Axis.up_to("Examinees", max(counts.max(), 4)))
        return Chart("Score distribution", frame, [Bars(edges, counts), self._rules])

    def wright_map(self, scores: Scores) -> Chart:
        """Examinees beside difficulties: by name where the names fit, and otherwise as dots."""
        axis, edges, counts = self._histogram(scores)
        names, difficulties = self._difficulties()
        rows = np.clip(np.searchsorted(edges, difficulties, side="right") - 1, 0, len(counts) - 1)
        beyond = np.select([difficulties > axis.high, difficulties < axis.low], ["↑", "↓"], "")
        names = [name + sign for name, sign in zip(names, beyond.tolist(), strict=True)]
        # The difficulties are in order, so each row is one run of them.
        places = np.arange(len(rows)) - np.searchsorted(rows, rows)
        longest = places.max(initial=0) + 1
        width = max(map(len, names), default=0) + 2
        y = edges[rows] + _SCORE_BIN / 2
        items: Texts | Dots
        if longest * width <= _MAP_LETTERS and axis.high - axis.low <= 10:
            items = Texts((places * width + 1) * _MAP_RATIO / _MAP_LETTERS, y, names)
        else:
            items = Dots((places + 1) * _MAP_RATIO / max(longest + 1, 70), y, names=names)
        sides = Axis("Examinees (left) and item difficulties (right)", -1, _MAP_RATIO, ((0, ""),))
        examinees = Bars(edges, -0.95 * counts / max(counts.max(), 1), "y")
        cuts = Rules(self._rules.at, [f"{cut.level}, from {cut.score:g}" for cut in self.cuts], "y")
        return Chart("Wright map", Frame(sides, axis, *_MAP_SIZE), [examinees, cuts, items])

    @cached_property
    def _theta(self) -> Floats:
        return np.linspace(self.ability.low, self.ability.high, _TEST_POINTS)

    @cached_property
    def _weights(self) -> Floats:
        return np.where(self.items.usable, 1.0 if self.exposure is None else self.exposure, 0.0)

    @cached_property
    def _information(self) -> Floats:
        return self._weights @ self.items.information(self._theta)

    @cached_property
    def _rules(self) -> Rules:
        return Rules([cut.theta for cut in self.cuts], [f"{cut.score:g}" for cut in self.cuts])

    def _chart(self, title: str, axis: Axis, values: Floats, *more: Dots) -> Chart:
        return Chart(title, Frame(self.ability, axis), [Lines(self._theta, values[None]), *more, self._rules])

    def _histogram(self, scores: Scores) -> tuple[Axis, Floats, Floats]:
        theta, ability = scores.theta[np.isfinite(scores.theta)], self.ability
        low, high = floor(theta.min(initial=ability.low)), ceil(theta.max(initial=ability.high))
        counts, edges = np.histogram(theta, round((high - low) / _SCORE_BIN), (low, high))
        return Axis(ability.label, low, high), edges, counts.astype(float)

    def _difficulties(self) -> tuple[list[str], Floats]:
        """In rising order: each b, and each threshold under its item's name and its number."""
        with np.errstate(divide="ignore", invalid="ignore"):
            landmarks = Landmarks.of(self.items)
        items, steps = np.nonzero(landmarks.present & ~np.isnan(landmarks.difficulties))
        values, several = landmarks.difficulties[items, steps], landmarks.present.sum(axis=1) > 1
        order: Ints = np.argsort(values, kind="stable")
        names = [
            self.items.names[j] + (f".{step + 1}" if several[j] else "")
            for j, step in zip(items[order], steps[order], strict=True)
        ]
        return names, values[order]


def group_densities(groups: Sequence[Population]) -> Chart:
    lines = []
    for style, group in enumerate(groups):
        grid = Quadrature(_TEST_POINTS, group.mean - 6 * group.sd, group.mean + 6 * group.sd)
        nodes, weights = group.discretise(grid if group.nodes is None else None)
        even = np.linspace(nodes[0], nodes[-1], len(nodes))
        lines.append(Lines(even, np.interp(even, nodes, weights / np.gradient(nodes))[None], style=style))
    frame = Frame(ability_axis(groups), Axis.up_to("Density", max(line.y.max() for line in lines)))
    return Chart("Estimated ability distributions", frame, lines, [group.name for group in groups])


def _mean_errors(scores: Scores) -> Dots:
    known = np.isfinite(scores.theta) & np.isfinite(scores.se)
    theta, se = scores.theta[known], scores.se[known]
    bins = np.floor(theta / _SCORE_BIN).astype(int)
    bins -= bins.min(initial=0)
    counts = np.bincount(bins)
    shown = counts >= FEWEST_PER_DOT
    x, y = (np.bincount(bins, values)[shown] / counts[shown] for values in (theta, se))
    return Dots(x, y)
