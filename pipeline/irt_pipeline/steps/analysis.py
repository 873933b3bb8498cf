"""The main sequence: ingest, calibrate, flag and score."""

from collections.abc import Sequence
from dataclasses import dataclass

from irt_adapters.warehouse.sources import Source
from irt_core import Calibration, InputError, StandardErrors
from irt_pipeline.flags import Flag, calibration_flags, most_serious_first
from irt_pipeline.settings import Settings
from irt_pipeline.steps.calibrate import calibrate_sitting
from irt_pipeline.steps.ingest import Sitting, ingest
from irt_pipeline.steps.populations import Fitted
from irt_pipeline.steps.progress import Progress
from irt_pipeline.steps.score import ScoreSheet, ScoringModel, check_scoring, score_sitting


@dataclass(frozen=True, eq=False)
class Analysis:
    settings: Settings
    sources: Sequence[Source]
    sitting: Sitting
    calibration: Calibration
    fitted: Fitted
    flags: Sequence[Flag]
    # A calibration that did not converge has neither.
    errors: StandardErrors | None
    sheet: ScoreSheet | None


def analyse(sources: Sequence[Source], settings: Settings, progress: Progress) -> Analysis:
    uncertain = settings.scoring.item_uncertainty
    if uncertain and not settings.calibration.standard_errors:
        raise InputError("scoring.item_uncertainty needs calibration.standard_errors. Turn them on.")
    sitting = ingest(sources, settings, progress)
    check_scoring(sitting, settings.scoring)
    calibration = calibrate_sitting(sitting, settings, progress)
    fitted = Fitted.of(calibration, sitting)
    errors = sheet = None
    if calibration.converged:
        if settings.calibration.standard_errors:
            progress("Computing standard errors")
            errors = calibration.standard_errors()
        covariance = errors.covariance if errors and uncertain else None
        model = ScoringModel(calibration.items, fitted, covariance, sitting.options)
        sheet = score_sitting(sitting, model, settings, progress)
    flags = most_serious_first([*calibration_flags(calibration, errors, settings.output.D), *sitting.flags()])
    return Analysis(settings, sources, sitting, calibration, fitted, flags, errors, sheet)
