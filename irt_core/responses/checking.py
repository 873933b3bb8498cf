"""The door through which every table of responses enters."""

import numpy as np
from numpy.typing import ArrayLike

from irt_core.errors import InputError
from irt_core.responses.codes import MAX_ITEMS, as_scores
from irt_core.responses.matrix import ResponseMatrix
from irt_core.responses.sparse import SparseResponses

Responses = ResponseMatrix | SparseResponses

# Below this share of cells filled, a list of the responses is the cheaper form.
_SPARSE_BELOW = 0.2


def checked(responses: ArrayLike | Responses) -> Responses:
    """The responses as int8 scores, in the form that suits how full the table is."""
    if not isinstance(responses, Responses):
        responses = ResponseMatrix(np.ascontiguousarray(as_scores(as_table(responses))))
    examinees, items = responses.shape
    if not 1 <= items <= MAX_ITEMS:
        raise InputError(f"The responses cover {items:,} items; the limits are 1 and {MAX_ITEMS:,}.")
    if responses.answered.sum() < _SPARSE_BELOW * examinees * items:
        return responses.to_sparse()
    return responses if isinstance(responses, ResponseMatrix) else ResponseMatrix(responses.to_dense())


def as_table(responses: ArrayLike) -> np.ndarray:
    if np.ma.isMaskedArray(responses):
        responses = np.where(np.ma.getmaskarray(responses), -1.0, np.ma.getdata(responses))
    try:
        table = np.atleast_2d(np.asarray(responses))
    except ValueError:
        raise InputError("The rows of the responses differ in length. Pad the short ones with -1.") from None
    if table.ndim != 2:
        raise InputError(f"Responses are a table of examinees by items, not an array of shape {table.shape}.")
    return table
