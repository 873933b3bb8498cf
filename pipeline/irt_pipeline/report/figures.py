"""The report's figures of the whole test, each with a caption that says what it assumes."""

from typing import NamedTuple

import numpy as np

from irt_core.arrays import Floats
from irt_pipeline.report.chart import COLOURS, Chart
from irt_pipeline.report.content import ReportContent
from irt_pipeline.report.plots import FormPlots, ability_axis, group_densities, score_histogram
from irt_pipeline.report.wording import counted

# Examinees who answer less than this share of the items, on average, did not take one common test.
_WHOLE_TEST = 0.95


class Figure(NamedTuple):
    chart: Chart
    caption: str


def form_figures(content: ReportContent) -> list[Figure]:
    items, scores = content.calibration.items, content.scores
    exposure = _exposure(content)
    plots = FormPlots(items, ability_axis(content.calibration.groups), exposure)
    usable = counted(int(items.usable.sum()), "item")
    if exposure is None:
        form = f"For someone who answers all {usable} with estimates."
    else:
        form = f"For the average form: {exposure.sum():.1f} of {usable}, weighted by exposure."
    error = "The line is 1 / √information."
    if scores:
        error += f" Dots are the mean errors of the {scores.method.upper()} scores."
    total = form
    if items.collapse:
        total += " Merged scores count as their category."
    if any("a" not in family.model.columns for family in items.families):
        total += " Nominal categories count as their numbers."
    figures = [
        Figure(plots.information(), form),
        Figure(plots.standard_error(scores), error),
        Figure(plots.characteristic_curve(), total),
    ]
    if scores:
        figures.append(Figure(score_histogram(scores, plots.ability), _score_caption(content, scores.theta)))
    return figures


def group_figure(content: ReportContent) -> Figure | None:
    """None for one normal population, which its table describes, and for more groups than colours."""
    groups = content.calibration.groups
    if len(groups) > len(COLOURS) or (len(groups) == 1 and groups[0].nodes is None):
        return None
    return Figure(
        group_densities(groups), "As the model estimates them, free of the scores' measurement error."
    )


def _exposure(content: ReportContent) -> Floats | None:
    """The share of examinees who answer each item, unless nearly all answer all.

    The information of a whole bank would promise a precision that no examinee's score has.
    """
    if content.scores is None:
        return None
    usable = content.calibration.items.usable
    answered = content.scores.n_items[content.scores.n_items > 0]
    responses = content.calibration.n * usable
    if not answered.size or not responses.any() or answered.mean() >= _WHOLE_TEST * usable.sum():
        return None
    return np.asarray(np.minimum(responses * (answered.mean() / responses.sum()), 1))


def _score_caption(content: ReportContent, theta: Floats) -> str:
    scored = theta[np.isfinite(theta)]
    if not scored.size:
        return "Nobody has a score."
    weighting = ", one per record and unweighted" if content.calibration.weight_kind else ""
    return f"{counted(scored.size, 'score')}{weighting}: mean {scored.mean():z.2f}, SD {scored.std():.2f}."
