"""The anchors of a link: where the base scale has them, against where this calibration puts them."""

import numpy as np

from irt_core import Items
from irt_core.arrays import Floats
from irt_core.linking import Link
from irt_core.linking.landmarks import Landmarks
from irt_pipeline.report.chart import Axis, Chart, Dots, Frame, Lines


def anchor_plots(link: Link, base: Items, D: float = 1.0) -> list[Chart]:
    """Difficulties, and slopes in the metric D unless the model holds them equal."""
    old, new = (Landmarks.of(items.select(link.anchors)) for items in (base, link.items))
    charts = [_scatter("Anchor difficulties", link, old.locations, new.locations)]
    if not link.shift_only:
        metric = old.items.metric(D)
        charts.append(_scatter(f"Anchor slopes (D = {D:g})", link, old.slopes / metric, new.slopes / metric))
    return charts


def _scatter(title: str, link: Link, base: Floats, new: Floats) -> Chart:
    ends = np.array([np.floor(2 * np.min([base, new]) - 0.1), np.ceil(2 * np.max([base, new]) + 0.1)]) / 2
    frame = Frame(Axis("Base", *ends), Axis("This calibration, linked", *ends))
    names, kept = np.array(link.anchors), link.drift.kept
    marks = [
        Dots(base[kept], new[kept], 0, names[kept].tolist()),
        Dots(base[~kept], new[~kept], 1, names[~kept].tolist(), labelled=True),
    ]
    return Chart(title, frame, [Lines(ends, ends[None], style=5), *marks])
