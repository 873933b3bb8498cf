"""Links through intermediate forms, and the bisector average of several paths."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from irt_core.arrays import Floats, frozen
from irt_core.covariance import ItemCovariance
from irt_core.errors import InputError, listed
from irt_core.items import Items
from irt_core.linking.anchors import match_anchors
from irt_core.linking.constants import Constants, derived
from irt_core.linking.direct import link_anchors
from irt_core.linking.forms import gather
from irt_core.linking.options import Linking, Screening
from irt_core.linking.results import Link, warnings_of

Weights = Literal["equal", "least_variance"] | ArrayLike

_TOLERANCE = 1e-13


@dataclass(frozen=True, eq=False)
class Chain:
    """The first form of some paths on the scale of their last."""

    # The average over the paths.
    constants: Constants
    items: Items = field(repr=False)
    paths: Mapping[tuple[str, ...], Constants]
    # Each path's weight in the bisector. They sum to 1.
    weights: Floats
    # Each screened step, by (from, to).
    links: Mapping[tuple[str, str], Link] = field(repr=False)

    @property
    def warnings(self) -> tuple[str, ...]:
        return warnings_of(self.links)


def link_chain(
    forms: Mapping[str, Items],
    paths: Sequence[Sequence[str]],
    linking: Linking | None = None,
    screening: Screening | None = None,
    *,
    covariances: Mapping[str, ItemCovariance] | None = None,
    weights: Weights = "equal",
) -> Chain:
    """Link along each path of form names, from the new form to the base, and average the paths."""
    linking, routes = linking or Linking(), _checked(paths)
    estimates = gather(forms, covariances, linking, (name for route in routes for name in route))
    links = {
        (new, base): link_anchors(
            match_anchors(estimates[base], estimates[new], linking), linking, screening or Screening()
        )
        for new, base in dict.fromkeys(step for route in routes for step in pairwise(route))
    }
    along = {route: reduce(compose, (links[step].screened for step in pairwise(route))) for route in routes}
    shares = _weights(list(along.values()), weights)
    constants = bisector(list(along.values()), shares)
    return Chain(constants, constants.transform_items(forms[routes[0][0]]), along, frozen(shares), links)


def _checked(paths: Sequence[Sequence[str]]) -> list[tuple[str, ...]]:
    if not paths or any(isinstance(path, str) or len(path) < 2 for path in paths):
        raise InputError(
            "Give a list of paths, each of two form names or more, as in [['new', 'old', 'base']]."
        )
    routes = [tuple(path) for path in paths]
    if len(ends := dict.fromkeys(f"{route[0]} to {route[-1]}" for route in routes)) > 1:
        raise InputError(f"The paths must all start at one form and end at one, but run from {listed(ends)}.")
    if repeated := [" to ".join(route) for route in dict.fromkeys(routes) if routes.count(route) > 1]:
        raise InputError(f"The path from {listed(repeated)} is given more than once. Give each once.")
    return routes


def compose(first: Constants, second: Constants) -> Constants:
    """One change of scale followed by another."""
    by_first, by_second = second.A * np.eye(2), [[first.A, 0], [first.B, 1]]
    return derived(second.A * first.A, second.A * first.B + second.B, (by_first, first), (by_second, second))


def bisector(paths: Sequence[Constants], weights: Floats) -> Constants:
    """The average of lines that is the same whichever scale is taken as the base. Weights count as known."""
    lines = np.array([(path.A, path.B) for path in paths])
    shares = weights / np.hypot(1, lines[:, 0])
    shares /= shares.sum()
    A, B = shares @ lines
    return derived(A, B, *zip(shares[:, None, None] * _influences(lines, shares), paths, strict=True))


def _influences(lines: Floats, shares: Floats) -> Floats:
    """The bisector's derivatives in each path's constants, per unit of its share, (paths, 2, 2)."""
    influences = np.tile(np.eye(2), (len(lines), 1, 1))
    # A steeper path also loses weight.
    influences[:, :, 0] -= (lines - shares @ lines) * (lines[:, :1] / (1 + lines[:, :1] ** 2))
    return influences


def _weights(paths: Sequence[Constants], given: Weights) -> Floats:
    if not isinstance(given, str):
        weights = np.array(given, dtype=float)
        if weights.shape != (len(paths),) or not ((weights >= 0).all() and 0 < weights.sum() < np.inf):
            raise InputError(f"Give one weight of 0 or more for each of the {len(paths)} paths, not all 0.")
    elif given == "equal":
        weights = np.ones(len(paths))
    elif given == "least_variance":
        weights = _least_variance(paths)
    else:
        raise InputError(f"weights is 'equal', 'least_variance' or a number for each path, not {given!r}.")
    return np.asarray(weights / weights.sum())


def _least_variance(paths: Sequence[Constants]) -> Floats:
    """The weights that minimise var(A) + var(B): the mean error variance of a linked N(0, 1) ability."""
    from scipy.optimize import minimize  # slow to import

    if any(path.covariance is None for path in paths):
        raise InputError("Weights of least variance need every form's covariance. Give them, or use 'equal'.")
    joint = np.zeros((2 * len(paths),) * 2)
    for form in dict.fromkeys(form for path in paths for form in path.derivatives):
        absent = np.zeros((2, len(form.labels)))
        joint += form.propagate(np.vstack([path.derivatives.get(form, absent) for path in paths]))
    lines = np.array([(path.A, path.B) for path in paths])
    # On a relative scale, so that the optimiser's tolerance means the same at any sample size.
    joint /= joint.trace() or 1

    def variance(shares: Floats) -> float:
        outer = np.hstack(list(shares[:, None, None] * _influences(lines, shares)))
        return float(np.trace(outer @ joint @ outer.T))

    best = minimize(
        variance,
        np.full(len(paths), 1 / len(paths)),
        method="SLSQP",
        bounds=[(0, 1)] * len(paths),
        constraints={"type": "eq", "fun": lambda shares: shares.sum() - 1},
        tol=_TOLERANCE,
    )
    return np.asarray(best.x * np.hypot(1, lines[:, 0]))
