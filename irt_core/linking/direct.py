"""The link between two forms that share items."""

import numpy as np

from irt_core.covariance import ItemCovariance
from irt_core.errors import InputError, listed
from irt_core.items import Items
from irt_core.linking.anchors import Anchors, check_names, match_anchors
from irt_core.linking.caveats import doubts, error_caveats
from irt_core.linking.constants import Constants
from irt_core.linking.estimates import Estimates
from irt_core.linking.options import Linking, Method, Screening
from irt_core.linking.pair import Pair
from irt_core.linking.results import Link
from irt_core.linking.screening import screen

_REPORTED: tuple[Method, ...] = ("mean_mean", "mean_sigma", "haebara", "stocking_lord")


def link(
    base: Items,
    new: Items,
    linking: Linking | None = None,
    screening: Screening | None = None,
    *,
    base_covariance: ItemCovariance | None = None,
    new_covariance: ItemCovariance | None = None,
) -> Link:
    """Put `new` on the scale of `base`, through the items that have the same name in both.

    The forms must have been calibrated on different examinees for the standard errors to hold.
    """
    linking = linking or Linking()
    forms = Estimates("base", base, base_covariance), Estimates("new", new, new_covariance)
    check_names(linking, forms)
    return link_anchors(match_anchors(*forms, linking), linking, screening or Screening())


def link_anchors(anchors: Anchors, linking: Linking, screening: Screening) -> Link:
    anchors.check(linking.min_anchors)
    if screening.rule == "chi_square" and (bare := [f.name for f in anchors.forms if f.covariance is None]):
        raise InputError(
            f"Lord's chi-square needs the covariance of {listed(bare)}. Give it, or choose another rule."
        )
    pair = Pair(anchors, linking)
    constants, failures = _by_every_method(pair)
    screened = screen(pair, constants[linking.method], screening)
    return Link(
        constants=constants,
        screened=screened.last.constants,
        items=screened.last.constants.transform_items(anchors.forms[1].items),
        left_out=anchors.left_out,
        removals=screened.removals,
        drift=screened.last,
        unscreened_drift=screened.first,
        held=screened.held,
        warnings=(*doubts(pair, screened, screening), *error_caveats(anchors), *failures),
        linking=linking,
        screening=screening,
        _pair=pair,
    )


def _by_every_method(pair: Pair) -> tuple[dict[str, Constants], list[str]]:
    """The constants from all anchors, and why a method gave none. Only the chosen method must succeed."""
    everything = np.ones(len(pair.anchors), dtype=bool)
    constants: dict[str, Constants] = {}
    failures = []
    for method in dict.fromkeys((*_REPORTED, pair.linking.method)):
        try:
            constants[method] = pair.constants(everything, constants.get("haebara"), method)
        except InputError as error:
            if method == pair.linking.method:
                raise
            failures.append(str(error))
    return constants, failures
