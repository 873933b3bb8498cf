"""The plots of a comparison."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from irt_pipeline.report.chart import Axis, Chart, Dots, Frame, Lines, Rules
from irt_pipeline.report.figures import Figure
from irt_pipeline.validation.checks import Check
from irt_pipeline.validation.comparison import Comparison
from irt_pipeline.validation.parameters import ERRORS, PARAMETERS, SAVED_PARAMETERS
from irt_pipeline.validation.scores import SCORES

_PLOTTED = (SAVED_PARAMETERS, PARAMETERS, ERRORS, SCORES)
_MOST_DOTS, _MOST_LABELS, _CURVES = 1500, 3, 2
# Powers of ten: smaller differences are drawn at the floor, and larger ones at the ceiling.
_FLOOR, _CEILING = -10, 1


def figures(level: Comparison) -> Iterator[Figure]:
    for name in _PLOTTED:
        if (check := level.checks.get(name)) and check.rows["irtflow"].is_finite().any():
            yield _differences(check)
    if level.case.level == "replication":
        for name in level.checks["Response curves"].ranked["subject"].head(_CURVES):
            yield _curves(level, name)


def _differences(check: Check) -> Figure:
    rows = check.ranked.filter(pl.col("irtflow").is_finite())
    rows = rows.gather_every(1 + len(rows) // _MOST_DOTS)
    x, agrees = rows["irtflow"].to_numpy(), rows["agrees"].to_numpy()
    size = np.nan_to_num(np.abs(rows["difference"].to_numpy()), nan=np.inf)
    y = np.log10(size.clip(10.0**_FLOOR, 10.0**_CEILING))
    names = np.array([f"{subject} {parameter}" for subject, parameter in rows[:, :2].iter_rows()])
    # A page gets passed around, so it does not list the examinees.
    named = not check.by_examinee
    labelled = named & ~agrees & (np.arange(len(x)) < (1 if (~agrees).sum() > _MOST_LABELS else _MOST_LABELS))
    rest = ~agrees & ~labelled
    margin = 0.05 * np.ptp(x) or 1.0
    powers = tuple((power, f"1e{power}".replace("1e0", "1")) for power in range(_FLOOR, _CEILING, 2))
    frame = Frame(
        Axis("irtflow's value", x.min() - margin, x.max() + margin),
        Axis("Difference from R", _FLOOR - 0.3, _CEILING + 0.3, powers),
    )
    marks = [
        Dots(x[agrees], y[agrees], 0, names[agrees & named].tolist()),
        Dots(x[rest], y[rest], 1, names[rest & named].tolist()),
        Dots(x[labelled], y[labelled], 1, names[labelled].tolist(), labelled=True),
    ]
    limit = Rules([np.log10(check.tolerance or 1)], ["tolerance"], "y")
    shown = f" {len(x):,} of {len(check.rows):,} are shown, the largest among them." * (
        len(x) < len(check.rows)
    )
    return Figure(Chart(check.name, frame, [*marks, limit]), check.note + shown)


def _curves(level: Comparison, name: str) -> Figure:
    term = level.estimates.filter(name=name, role="item")["term"][0]
    theirs = (
        level.findings.curves.filter(term=term)
        .group_by("theta", maintain_order=True)
        .agg(score=pl.col("category").dot("probability"))
    )
    item, theta = level.case.items.select([name]), theirs["theta"].to_numpy()
    frame = Frame(Axis("Ability", theta[0], theta[-1]), Axis("Expected score", 0, item.n_categories[0] - 1))
    lines = Lines(theta, np.vstack([item.expected_scores(theta), theirs["score"].to_numpy()]))
    chart = Chart(name, frame, [lines], ["irtflow", level.case.engine])
    return Figure(chart, "One of the two items whose curves differ most.")
