"""The report's figures of the whole test, each with a caption that says what it assumes."""

from typing import NamedTuple

import numpy as np

from irt_core.arrays import Floats
from irt_core.reporting import ReportedScores
from irt_pipeline.report.anchor_plots import anchor_plots
from irt_pipeline.report.chart import STYLES, Chart
from irt_pipeline.report.content import ReportContent
from irt_pipeline.report.plots import Cut, FormPlots, ability_axis, group_densities
from irt_pipeline.report.wording import counted

# Examinees who answer less than this share of the items, on average, did not take one common test.
_WHOLE_TEST = 0.95


class Figure(NamedTuple):
    chart: Chart
    caption: str


def form_figures(content: ReportContent) -> list[Figure]:
    items, scores = content.calibration.items, content.scores
    exposure = _exposure(content)
    plots = FormPlots(items, ability_axis(content.calibration.groups), exposure, _cuts(content.reported))
    usable = counted(int(items.usable.sum()), "item")
    if exposure is None:
        form = f"For someone who answers all {usable} with estimates."
    else:
        form = f"For the average form: {exposure.sum():.1f} of {usable}, weighted by exposure."
    error = "The line is 1 / √information."
    if scores:
        error += f" Dots are the mean errors of the {scores.method.upper()} scores."
    cuts = ""
    if plots.cuts:
        cuts = f" Cut scores: {', '.join(f'{cut.level} from {cut.score:g}' for cut in plots.cuts)}."
        error += f" The line at the cuts, in θ: {', '.join(f'{se:.2f}' for se in plots.errors_at_cuts())}."
    total = form
    if items.collapse:
        total += " Merged scores count as their category."
    if any("a" not in family.model.columns for family in items.families):
        total += " Nominal categories count as their numbers."
    figures = [
        Figure(plots.information(), form + cuts),
        Figure(plots.standard_error(scores), error),
        Figure(plots.characteristic_curve(), total),
    ]
    if scores:
        mapped = (
            "Each item stands in the row of its b, or in the last; name.2 is a second threshold. "
            "Where the names do not fit, point at a dot to see one."
        )
        scored = _score_caption(content, scores.theta) + _level_shares(content.reported)
        figures.append(Figure(plots.score_distribution(scores), scored))
        figures.append(Figure(plots.wright_map(scores), mapped))
    return figures


def anchor_figures(content: ReportContent) -> list[Figure]:
    if content.anchors is None:
        return []
    caption = "Stable anchors lie on the line. Those removed from the link are named."
    return [
        Figure(chart, caption)
        for chart in anchor_plots(content.anchors.link, content.anchors.base, content.D)
    ]


def group_figure(content: ReportContent) -> Figure | None:
    """None for one normal population, which its table describes, and for more groups than colours."""
    groups = content.calibration.groups
    if len(groups) > STYLES or (len(groups) == 1 and groups[0].nodes is None):
        return None
    return Figure(
        group_densities(groups), "As the model estimates them, free of the scores' measurement error."
    )


def _cuts(reported: ReportedScores | None) -> list[Cut]:
    if reported is None:
        return []
    scale = reported.scale
    return list(map(Cut, reported.level_names[1:], scale.cuts.tolist(), scale.theta_cuts.tolist()))


def _level_shares(reported: ReportedScores | None) -> str:
    if reported is None or not (levels := reported.level_codes[reported.level_codes >= 0]).size:
        return ""
    shares = np.bincount(levels, minlength=len(reported.level_names)) / levels.size
    return f" {', '.join(map('{} {:.1%}'.format, reported.level_names, shares))}."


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
