"""Reported scores and levels, conversion tables, classification indices and the impact of a change."""

from irt_core.reporting.changes import Impact, impact
from irt_core.reporting.classification import Classification, lee_classification, rudner_classification
from irt_core.reporting.scale import (
    NO_LEVEL,
    REPORT_STATUSES,
    Attemptedness,
    Levels,
    ReportedScores,
    ReportingScale,
)
from irt_core.reporting.tables import ConversionTable, conversion_table

__all__ = [
    "NO_LEVEL",
    "REPORT_STATUSES",
    "Attemptedness",
    "Classification",
    "ConversionTable",
    "Impact",
    "Levels",
    "ReportedScores",
    "ReportingScale",
    "conversion_table",
    "impact",
    "lee_classification",
    "rudner_classification",
]
