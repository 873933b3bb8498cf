"""The link between two forms that share items."""

from collections.abc import Iterator

import numpy as np

from irt_core.covariance import ItemCovariance
from irt_core.errors import InputError, listed
from irt_core.items import Items
from irt_core.linking.anchors import Anchors, check_names, match_anchors
from irt_core.linking.constants import Constants
from irt_core.linking.estimates import Estimates, is_by_item
from irt_core.linking.options import Linking, Method, Screening
from irt_core.linking.pair import Pair
from irt_core.linking.results import Link
from irt_core.linking.screening import Screened, screen, size_of_change

_REPORTED: tuple[Method, ...] = ("mean_mean", "mean_sigma", "haebara", "stocking_lord")
# The linking population misses the anchors when their median is this many standard deviations away.
_FAR = 4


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
        warnings=(*_doubts(pair, screened, screening), *_error_caveats(anchors), *failures),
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


def _doubts(pair: Pair, screened: Screened, screening: Screening) -> Iterator[str]:
    anchors, drift, population = pair.anchors, screened.last, pair.linking.population
    if screened.held:
        yield (
            f"{listed(screened.held)} fail the screening but stay in the link, which must keep "
            f"{drift.kept.sum()} anchors. Review the anchors before using it."
        )
    large = drift.kept & (size_of_change(drift, screening) > 1)
    if 2 * large.sum() > drift.kept.sum():
        yield (
            f"Most anchors differ between the forms even after linking: {listed(anchors.named(large))}. "
            "Check that they are the same items, and that both samples are large enough."
        )
    middle = np.median(anchors.landmarks[0].locations)
    if abs(middle - population.mean) > _FAR * population.sd:
        yield (
            f"The anchors lie about {middle:.3g} on the base scale, far from the linking population "
            f"(mean {population.mean:g}, SD {population.sd:g}). Give a population on the base scale."
        )
    unordered = anchors.base.stack(lambda family: family.model.roles.count("slope") > 1) > 0
    if pair.linking.method == "stocking_lord" and (unordered := unordered & drift.kept).any():
        yield (
            f"stocking_lord scores the unordered categories of {listed(anchors.named(unordered))} as "
            "0, 1, 2, ... Use haebara unless those are their scores."
        )


def _error_caveats(anchors: Anchors) -> Iterator[str]:
    bare = [form.name for form in anchors.forms if form.covariance is None]
    if len(bare) == 1:
        yield f"The link has no standard errors or chi-squares, because {bare[0]} came without a covariance."
    elif partial := [f.name for f in anchors.forms if not bare and f.covariance and is_by_item(f.covariance)]:
        yield (
            f"No covariances between items came with {listed(partial)}, so the standard errors of the "
            "constants leave out most of the error in the sample's mean and spread, and are too small."
        )
