"""The scaling constant D of a parameter file."""

import numpy as np

from irt_adapters.tables import Sheet
from irt_core import InputError
from irt_core.arrays import Floats

_ADVICE = "D is 1 for the logistic metric, or about 1.7 for the normal one"


def check_metric(D: float) -> float:
    if not _known(D):
        raise InputError(f"{_ADVICE}, not {D}.")
    return D


def read_metric(sheet: Sheet, column: str = "D") -> Floats:
    """Each row's D, which is 1 where the file gives none."""
    metric = sheet.numbers(sheet.table.find(column))
    for row, D in enumerate(metric):
        if np.isnan(D) and (metric > 1).any():
            raise sheet.fault(row, "D is empty here but about 1.7 on other lines. Fill it in")
        if not (np.isnan(D) or _known(D)):
            raise sheet.fault(row, f"{_ADVICE}, not {D:g}")
    return np.nan_to_num(metric, nan=1.0)


def _known(D: float) -> bool:
    return D == 1 or 1.6 <= D <= 1.82
