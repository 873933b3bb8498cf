"""Reasons to look twice at a link that could be computed."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from irt_core.errors import listed
from irt_core.linking.anchors import Anchors
from irt_core.linking.options import Screening
from irt_core.linking.pair import Pair
from irt_core.linking.screening import Screened, size_of_change

# The linking population misses the anchors when their median is this many standard deviations away.
_FAR = 4


def doubts(pair: Pair, screened: Screened, screening: Screening) -> Iterator[str]:
    anchors, drift, population = pair.anchors, screened.last, pair.linking.population
    if screened.held:
        yield (
            f"{listed(screened.held)} fail the screening but stay in the link, which must keep "
            f"{drift.kept.sum()} anchors. Review the anchors before using it."
        )
    if screening.rule == "chi_square" and (untested := np.isnan(drift.chi_square)).any():
        yield f"{listed(anchors.named(untested))} have no standard errors, so they were not screened."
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
    slopes = np.concatenate([landmarks.slopes for landmarks in anchors.landmarks])
    if (
        anchors.fixed_slope is None
        and np.allclose(slopes, slopes[0])
        and not np.isclose(drift.constants.A, 1)
    ):
        yield (
            f"Every anchor has the same slope in both forms, yet A is {drift.constants.A:.3g}. If these are "
            "Rasch items, give their model as rasch or pcm, so that the scale is only shifted."
        )
    unordered = anchors.base.stack(lambda family: family.model.roles.count("slope") > 1) > 0
    if pair.linking.method == "stocking_lord" and (unordered := unordered & drift.kept).any():
        yield (
            f"stocking_lord scores the unordered categories of {listed(anchors.named(unordered))} as "
            "0, 1, 2, ... Use haebara unless those are their scores."
        )


def error_caveats(anchors: Anchors) -> Iterator[str]:
    """What the standard errors leave out."""
    given = {form.name: form.covariance for form in anchors.forms if form.covariance is not None}
    if len(given) == 1:
        yield f"The link has no standard errors or chi-squares, as only {listed(given)} has a covariance."
        return
    for form, covariance in given.items():
        sizes = Counter(item for item, _ in covariance.labels)
        if unlisted := [name for name in anchors.names if name not in sizes]:
            yield f"The covariance of {form} omits {listed(unlisted)}, which count as known without error."
        if not np.isfinite(covariance.matrix.data).all():
            yield f"The covariance of {form} has missing entries. Errors that depend on them are left out."
        if len(sizes) > 1 and 0 < covariance.matrix.nnz <= sum(size**2 for size in sizes.values()):
            yield (
                f"The covariance of {form} has nothing between items, so the standard errors of the "
                "constants miss most of the error in its sample's mean and spread, and are too small."
            )
