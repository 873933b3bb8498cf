"""Scored responses, checked once and held in whichever shape suits them."""

from irt_core.responses.checking import Responses, checked
from irt_core.responses.codes import CREDITED_OMIT, MAX_CATEGORIES, MAX_ITEMS, NOT_PRESENTED
from irt_core.responses.matrix import ResponseMatrix
from irt_core.responses.sparse import SparseResponses

__all__ = [
    "CREDITED_OMIT",
    "MAX_CATEGORIES",
    "MAX_ITEMS",
    "NOT_PRESENTED",
    "ResponseMatrix",
    "Responses",
    "SparseResponses",
    "checked",
]
