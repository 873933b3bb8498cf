"""Separately calibrated forms on one scale: linking constants, their errors, and anchor screening."""

from irt_core.linking.constants import Constants
from irt_core.linking.direct import link
from irt_core.linking.drift import Drift
from irt_core.linking.options import Linking, Screening
from irt_core.linking.results import Jackknife, Link
from irt_core.linking.screening import Removal

__all__ = ["Constants", "Drift", "Jackknife", "Link", "Linking", "Removal", "Screening", "link"]
