"""An items file, together with what its calibration left beside it."""

import json
from dataclasses import dataclass
from pathlib import Path

from irt_adapters.parameters import read_covariance, read_items
from irt_adapters.tables.text import sha256
from irt_core import InputError, Population
from irt_pipeline.settings.sections import ScoringSection
from irt_pipeline.steps.populations import Fitted, describe, from_json
from irt_pipeline.steps.results import COVARIANCE, ITEMS, SUMMARY
from irt_pipeline.steps.score import ScoringModel

_STANDARD = Fitted(Population(), (), "assumed, as no summary.json of their calibration is beside the items")


@dataclass(frozen=True)
class _Record:
    """What a summary.json says of its calibration."""

    fitted: Fitted
    converged: bool
    hashes: dict[str, str]


def companions(path: Path, chosen: ScoringSection) -> tuple[Path, Path]:
    """Where the summary and the covariances of an items file would be."""
    return chosen.summary or path.parent / SUMMARY, chosen.covariance or path.parent / COVARIANCE


def load_model(path: Path, chosen: ScoringSection, needs_prior: bool) -> ScoringModel:
    items = read_items(path)
    summary, covariance = companions(path, chosen)
    if chosen.summary and not summary.is_file():
        raise InputError(f"scoring.summary: {summary} does not exist.")
    record = _read_summary(summary)
    if chosen.summary and not record:
        raise InputError(f"scoring.summary: {summary} is not a summary that irtflow calibrate wrote.")
    ours = record if record and sha256(path) in record.hashes.values() else None
    if ours and not ours.converged:
        raise InputError(f"{path} is from a calibration that did not converge. Use it only with --start.")

    fitted = _STANDARD
    if record and (ours or chosen.summary):
        fitted = record.fitted
    elif needs_prior and chosen.prior == "group":
        raise InputError("scoring.prior: a prior for each group needs the calibration's summary (--summary).")
    elif record and needs_prior and chosen.prior == "fitted" and path.name == ITEMS:
        # An edited file may still be on the summary's scale, or may have been linked to another.
        population = describe(record.fitted.pooled)
        if population != describe(_STANDARD.pooled):
            raise InputError(
                f"{path} is not the file that {summary} describes, so its population is unknown. For that "
                f"summary's ({population}), pass --summary {summary}; or set --prior 'normal(0, 1)'."
            )
        fitted = Fitted(Population(), (), f"as in {summary}")

    if not chosen.item_uncertainty:
        return ScoringModel(items, fitted, None)
    if not chosen.covariance and not (
        ours and covariance.is_file() and sha256(covariance) == ours.hashes.get(COVARIANCE)
    ):
        raise InputError(f"scoring.item_uncertainty: name the covariances of {path} with --covariance.")
    return ScoringModel(items, fitted, read_covariance(covariance))


def _read_summary(path: Path) -> _Record | None:
    try:
        summary = json.loads(path.read_text("utf-8"))
        groups = tuple(from_json(group) for group in summary["groups"])
        fitted = Fitted(from_json(summary["population"]), groups, f"the fitted population in {path}")
        return _Record(fitted, summary["converged"], dict(summary["outputs"]))
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None
