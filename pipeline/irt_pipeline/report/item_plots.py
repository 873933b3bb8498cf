"""Plots of single items: what the model expects, and what examinees did."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from irt_core import Items
from irt_core.arrays import Floats
from irt_pipeline.report.chart import Axis, Chart, Dots, Frame, Lines, Mark
from irt_pipeline.report.plots import ABILITY, FEWEST_PER_DOT

_POINTS = 65
_SIZE = (280, 200)
# A wrong option that fewer choose would only hide the others.
_RAREST_OPTION = 0.005
_LABEL_LETTERS = 5


def item_curves(
    items: Items, ability: Axis = ABILITY, observed: pl.DataFrame | None = None
) -> dict[str, Chart]:
    """By name, for each item with estimates: its expected score, against `observed_points` if given."""
    theta, points = np.linspace(ability.low, ability.high, _POINTS), _observed(observed)
    charts = {}
    for family in items.families:
        model, top = family.model, family.model.n_categories - 1
        label = (
            "Expected mark" if not model.categorical else "Expected score" if top > 1 else "Probability right"
        )
        frame = Frame(ability, Axis(label, 0, max(top, 1)), *_SIZE)
        for position, curve in zip(family.positions, model.expected_score(family.params, theta), strict=True):
            name = items.names[position]
            marks: list[Mark] = [Lines(theta, curve[None])]
            if name in points:
                x, shares = points[name]
                marks.append(Dots(x, np.arange(top + 1) @ shares))
            charts[name] = Chart(f"{name}: {label.lower()} by ability", frame, marks)
    return charts


def category_curves(
    items: Items, ability: Axis = ABILITY, observed: pl.DataFrame | None = None
) -> dict[str, Chart]:
    """For each item with more than two categories: the probability of each, against its observed share."""
    theta, points = np.linspace(ability.low, ability.high, _POINTS), _observed(observed)
    frame = Frame(ability, Axis("Probability of each score", 0, 1), *_SIZE)
    charts = {}
    for family in (family for family in items.families if family.model.n_categories > 2):
        model = family.model
        for position, curves in zip(family.positions, model.probability(family.params, theta), strict=True):
            name = items.names[position]
            labels = _score_labels(items.collapse.get(name, range(model.n_categories)))
            marks: list[Mark] = [Lines(theta, curves, labels)]
            if name in points:
                x, shares = points[name]
                marks += [Dots(x, share, category) for category, share in enumerate(shares)]
            charts[name] = Chart(f"{name}: probability of each score by ability", frame, marks)
    return charts


def option_curves(option_analysis: pl.DataFrame) -> dict[str, Chart]:
    """For each keyed item: the share of each score group that chose each option, the key drawn heavily."""
    right = pl.col("score") > 0
    table = option_analysis.filter("keyed", right | (pl.col("proportion") >= _RAREST_OPTION))
    shares = table.select(r"^group\d+$").to_numpy()
    groups = np.arange(shares.shape[1]) + 1.0
    ticks = tuple((group, {1: "Low", len(groups): "High"}.get(int(group), "")) for group in groups.tolist())
    # The room on the right is for the labels.
    frame = Frame(Axis("Score group", 0.9, 1.13 * len(groups), ticks), Axis("Share choosing", 0, 1), *_SIZE)
    short = pl.col("option").replace({"omitted": "omit", "invalid": "other"}).str.head(_LABEL_LETTERS)
    labels = table.select(pl.when(right).then(short + " ✓").otherwise(short)).to_series().to_list()
    keys = table["score"].to_numpy()
    return {
        name: Chart(
            f"{name}: options by score group",
            frame,
            [Lines(groups, shares[rows], labels[rows], "end", bold=np.flatnonzero(keys[rows]).tolist())],
        )
        for name, rows in _item_runs(table)
    }


def _observed(observed: pl.DataFrame | None) -> dict[str, tuple[Floats, Floats]]:
    """By item, the abilities of its points and the shares (categories, points) at them."""
    if observed is None:
        return {}
    table = observed.filter(pl.col("n") >= FEWEST_PER_DOT)
    theta, category, share = (table[name].to_numpy() for name in ("theta", "category", "observed"))
    points = {}
    for name, rows in _item_runs(table):
        shares = share[rows].reshape(category[rows.stop - 1] + 1, -1)
        points[name] = theta[rows][: shares.shape[1]], shares
    return points


def _item_runs(table: pl.DataFrame) -> Iterator[tuple[str, slice]]:
    start = 0
    for length, name in table["item"].rle().struct.unnest().iter_rows():
        yield name, slice(start, start + length)
        start += length


def _score_labels(categories: Sequence[int]) -> list[str]:
    """Each category under the scores that it stands for, such as "1+2" where those two were merged."""
    return [
        "+".join(str(score) for score, category in enumerate(categories) if category == wanted)
        for wanted in range(max(categories) + 1)
    ]
