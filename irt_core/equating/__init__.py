"""Equating a new form's summed scores to a base form's, through item parameters or observed scores."""

from irt_core.equating.classical import ClassicalEquated
from irt_core.equating.counts import ScoreCounts
from irt_core.equating.dispatch import EQUATING_METHODS, equate
from irt_core.equating.irt import IRT_METHODS, IrtEquated
from irt_core.equating.methods import ANCHOR_METHODS
from irt_core.equating.options import ClassicalEquating, IrtEquating
from irt_core.equating.presmoothing import LogLinear, presmooth
from irt_core.equating.results import Equated

__all__ = [
    "ANCHOR_METHODS",
    "EQUATING_METHODS",
    "IRT_METHODS",
    "ClassicalEquated",
    "ClassicalEquating",
    "Equated",
    "IrtEquated",
    "IrtEquating",
    "LogLinear",
    "ScoreCounts",
    "equate",
    "presmooth",
]
