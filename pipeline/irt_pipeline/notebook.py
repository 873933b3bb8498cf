"""Results as polars frames. After `%load_ext irt_pipeline.notebook`, a notebook shows them as tables."""

from dataclasses import asdict
from html import escape
from typing import Any, get_args

import polars as pl

from irt_adapters.parameters import items_table
from irt_core import Calibration, Items, Scores, classical, fit
from irt_core.fit import results
from irt_core.linking import Link
from irt_pipeline.diagnostics import frame
from irt_pipeline.steps.diagnose import model_fit_table
from irt_pipeline.steps.link_record import anchor_table, describe_constants
from irt_pipeline.steps.score import score_columns

_Record = fit.InformationCriteria | fit.LimitedInformation | fit.LikelihoodRatio
Result = Calibration | Items | Scores | Link | fit.Diagnostics | classical.Table | results.Table | _Record


def to_frame(result: Result, D: float = 1.0, errors: bool = True) -> pl.DataFrame:
    """The rows of the result's file. `D` and `errors` apply to item parameters."""
    match result:
        case Calibration() | Items():
            return items_table(result, D, errors)
        case Scores():
            return pl.DataFrame(score_columns(result)).fill_nan(None)
        case Link():
            return anchor_table(result)
        case fit.Diagnostics():
            return model_fit_table(result)
        case classical.Table() | results.Table():
            return frame(result)
        case fit.InformationCriteria() | fit.LimitedInformation() | fit.LikelihoodRatio():
            return pl.DataFrame([asdict(result)])
    raise TypeError(f"A {type(result).__name__} is not a result that has a table.")


def to_html(result: Result) -> str:
    """A line on the whole, over the columns that are not empty. Showing a result computes nothing slow."""
    table = to_frame(result, errors=False)
    table = table.select(column for column in table if column.count() or not len(table))
    return f"<p>{escape(_headline(result))}</p>{table._repr_html_()}"


def load_ipython_extension(shell: Any) -> None:
    for kind in get_args(Result):
        shell.display_formatter.formatters["text/html"].for_type(kind, to_html)


def _headline(result: Result) -> str:
    match result:
        case Calibration():
            return f"{result.verdict} Log-likelihood {result.log_likelihood:,.3f}."
        case Scores():
            return f"{result.method.upper()} scores"
        case Link():
            return describe_constants(result.screened)
    return type(result).__name__
