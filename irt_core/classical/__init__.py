"""Checks that need no model: item statistics, keys, column alignment and observed-score DIF."""

from irt_core.classical.alignment import AlignmentRules, check_alignment
from irt_core.classical.answers import Answers
from irt_core.classical.cells import INVALID, NOT_REACHED, OMITTED
from irt_core.classical.dif import DifGroups, DifRules, observed_score_dif
from irt_core.classical.item_analysis import item_statistics, option_analysis
from irt_core.classical.key_check import KeyCheck, KeyRules, check_key
from irt_core.classical.reliability import coefficient_alpha
from irt_core.classical.tables import Table

__all__ = [
    "INVALID",
    "NOT_REACHED",
    "OMITTED",
    "AlignmentRules",
    "Answers",
    "DifGroups",
    "DifRules",
    "KeyCheck",
    "KeyRules",
    "Table",
    "check_alignment",
    "check_key",
    "coefficient_alpha",
    "item_statistics",
    "observed_score_dif",
    "option_analysis",
]
