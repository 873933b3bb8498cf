"""What R found, read back from a case's folder."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

FINDING_FILES = ("r_estimates.csv", "r_curves.csv", "r_scores.csv", "r_summary.csv")
_WHOLE_NUMBERS = dict.fromkeys(("term", "category", "row"), pl.Int64)


@dataclass(frozen=True, eq=False)
class Findings:
    """A number that is not finite is NaN. Curves and scores are at irtflow's parameters in an audit."""

    # term, parameter, start, value, se: `start` is where the Newton steps began, and `value` their end.
    estimates: pl.DataFrame
    # term, category, theta, probability
    curves: pl.DataFrame
    # row, theta, se
    scores: pl.DataFrame
    summary: dict[str, str]

    def number(self, name: str) -> float:
        return float(self.summary[name] or "nan")

    def holds(self, name: str) -> bool:
        return self.summary[name] == "TRUE"


def read_findings(folder: Path) -> Findings:
    *tables, summary = (pl.read_csv(folder / name, infer_schema=False, glob=False) for name in FINDING_FILES)
    estimates, curves, scores = (
        table.cast(
            {name: _WHOLE_NUMBERS.get(name, pl.Float64) for name in table.columns if name != "parameter"}
        ).with_columns(pl.selectors.float().fill_null(float("nan")))
        for table in tables
    )
    return Findings(estimates, curves, scores, dict(summary.fill_null("").iter_rows()))
