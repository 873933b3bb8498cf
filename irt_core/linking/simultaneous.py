"""Many forms on one scale at once, so that every common item counts and no path need be chosen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations

import numpy as np

from irt_core.arrays import Floats
from irt_core.covariance import ItemCovariance
from irt_core.errors import InputError, listed
from irt_core.items import Items
from irt_core.linking.alignment import Alignment
from irt_core.linking.anchors import match_anchors
from irt_core.linking.constants import Constants
from irt_core.linking.direct import link_anchors
from irt_core.linking.forms import gather
from irt_core.linking.options import CURVE_METHODS, Linking, Screening
from irt_core.linking.pair import Pair
from irt_core.linking.results import Link, warnings_of

# An equation holds, or a singular value is 0, to within this.
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class SimultaneousLink:
    """Every form on the scale of the base, whose own constants are 1 and 0."""

    constants: Mapping[str, Constants]
    items: Mapping[str, Items] = field(repr=False)
    # The direct link of each pair of forms with enough anchors, by (from, to). It chose the anchors.
    links: Mapping[tuple[str, str], Link] = field(repr=False)
    warnings: tuple[str, ...]


def link_forms(
    forms: Mapping[str, Items],
    base: str,
    linking: Linking | None = None,
    screening: Screening | None = None,
    *,
    covariances: Mapping[str, ItemCovariance] | None = None,
) -> SimultaneousLink:
    """Minimise the sum of the symmetric criteria of all the pairs of forms that have enough anchors."""
    linking = replace(linking or Linking(), symmetric=True)
    if linking.method not in CURVE_METHODS:
        raise InputError(
            f"A simultaneous link compares curves, so it cannot use {linking.method}. "
            f"Choose from {listed(CURVE_METHODS)}, or link along a chain."
        )
    estimates = gather(forms, covariances, linking, [base])
    if len(forms) < 2:
        raise InputError(f"There is nothing to link to {base}. Give two forms or more.")
    names = [base, *(name for name in forms if name != base)]
    links, criteria, skipped = {}, [], []
    for old, new in combinations(names, 2):
        anchors = match_anchors(estimates[old], estimates[new], linking)
        if len(anchors) >= linking.min_anchors:
            links[new, old] = step = link_anchors(anchors, linking, screening or Screening())
            criteria += Pair(anchors, linking).criteria(step.drift.kept, linking.method)
        elif anchors.names:
            skipped.append(f"{new} to {old}: Too few anchors to count ({listed(anchors.names)}).")
    _check_connected(names, list(links), linking.min_anchors)
    start, free = _start(names, links)
    solved = Alignment([estimates[name] for name in names], criteria, free).solve(start)
    constants = dict(zip(names, solved, strict=True))
    items = {name: constants[name].transform_items(forms[name]) for name in names}
    return SimultaneousLink(constants, items, links, (*warnings_of(links), *skipped))


def _check_connected(names: Sequence[str], steps: Sequence[tuple[str, str]], minimum: int) -> None:
    part = {name: frozenset([name]) for name in names}
    for first, second in steps:
        part |= dict.fromkeys(joined := part[first] | part[second], joined)
    if len(parts := dict.fromkeys(part.values())) > 1:
        described = "; ".join(listed(name for name in names if name in members) for members in parts)
        raise InputError(
            f"The forms fall into {len(parts)} parts that are not joined by {minimum} anchors: {described}. "
            "Add a form that bridges them, check the item names, or link each part on its own."
        )


def _start(names: Sequence[str], links: Mapping[tuple[str, str], Link]) -> tuple[Floats, Floats]:
    """log A and B of each form by least squares from the direct links, and where they are free to move."""
    identity, steps = np.eye(len(names))[:, 1:], list(links.values())
    news, olds = np.array([[names.index(name) for name in pair] for pair in links]).T
    design, log_slopes = identity[news] - identity[olds], np.log([step.A for step in steps])
    # Rasch anchors hold the ratio of two forms' slope constants exactly.
    held = np.array([step.shift_only for step in steps])
    log_A = np.linalg.lstsq(design, log_slopes)[0]
    inverse = np.linalg.pinv(design[held], rcond=_ROUNDING)
    log_A += inverse @ (log_slopes - design @ log_A)[held]
    if not np.allclose((design @ log_A)[held], log_slopes[held], rtol=0, atol=_ROUNDING):
        raise InputError(
            f"The Rasch anchors of {listed(names)} imply units that contradict each other. "
            "Give all the Rasch items of a form the same slope and D."
        )
    lengths, axes = np.linalg.eigh(np.eye(len(log_A)) - inverse @ design[held])
    loose, log_A = identity @ axes[:, lengths > 0.5], identity @ log_A
    B = identity @ np.linalg.lstsq(design, np.exp(log_A[olds]) * [step.B for step in steps])[0]
    return np.column_stack([log_A, B]), np.hstack([np.kron(loose, [[1], [0]]), np.kron(identity, [[0], [1]])])
