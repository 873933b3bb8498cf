"""How well a calibration describes the responses that it came from."""

from irt_core.fit.comparison import compare_models
from irt_core.fit.diagnose import diagnose
from irt_core.fit.options import Diagnosing
from irt_core.fit.results import (
    Diagnostics,
    DifTests,
    Dimensionality,
    InformationCriteria,
    ItemFit,
    ItemPairs,
    LikelihoodRatio,
    LimitedInformation,
    ObservedPoints,
    PersonFit,
    Reliability,
)

__all__ = [
    "Diagnosing",
    "Diagnostics",
    "DifTests",
    "Dimensionality",
    "InformationCriteria",
    "ItemFit",
    "ItemPairs",
    "LikelihoodRatio",
    "LimitedInformation",
    "ObservedPoints",
    "PersonFit",
    "Reliability",
    "compare_models",
    "diagnose",
]
