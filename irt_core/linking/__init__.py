"""Separately calibrated forms on one scale: linking constants, their errors, and anchor screening."""

from irt_core.linking.chains import Chain, link_chain
from irt_core.linking.constants import Constants
from irt_core.linking.direct import link
from irt_core.linking.drift import Drift
from irt_core.linking.item_errors import column_errors
from irt_core.linking.options import Linking, Screening
from irt_core.linking.results import Jackknife, Link
from irt_core.linking.screening import Removal
from irt_core.linking.simultaneous import SimultaneousLink, link_forms

__all__ = [
    "Chain",
    "Constants",
    "Drift",
    "Jackknife",
    "Link",
    "Linking",
    "Removal",
    "Screening",
    "SimultaneousLink",
    "column_errors",
    "link",
    "link_chain",
    "link_forms",
]
