"""Mean/mean, mean/geometric mean and mean/sigma. Each finds A its own way; B then matches mean difficulty."""

from functools import partial

import numpy as np

from irt_core.arrays import Bools, Floats
from irt_core.errors import InputError, listed
from irt_core.linking.anchors import Anchors
from irt_core.linking.constants import Constants, Derivatives
from irt_core.linking.landmarks import Landmarks
from irt_core.linking.options import Method

# Difficulties with less spread than this differ by rounding alone.
_NO_SPREAD = 1e-9


def moment_constants(anchors: Anchors, kept: Bools, method: Method) -> Constants:
    base, new = anchors.landmarks
    A = anchors.fixed_slope
    if A is None:
        if method == "mean_geometric_mean" and (flipped := kept & (base.slopes * new.slopes < 0)).any():
            raise InputError(
                f"{method} cannot use {listed(anchors.named(flipped))}, whose slope changes sign. "
                "Check the scoring key, or exclude them."
            )
        with np.errstate(divide="ignore", invalid="ignore"):
            A = float(_steepness(new, kept, method)[0] / _steepness(base, kept, method)[0])
    if not 0 < A < np.inf:
        cause = "difficulties do not vary" if method == "mean_sigma" else "mean slope changes sign or is 0"
        raise InputError(
            f"{method} gives no positive slope constant for {listed(anchors.named(kept))}: their {cause}. "
            "Check these anchors, or use a curve method."
        )
    B = _mean_difficulty(base, kept)[0] - A * _mean_difficulty(new, kept)[0]
    return Constants(A, float(B), partial(_derivatives, anchors, kept, method, A))


def _mean_difficulty(form: Landmarks, kept: Bools) -> tuple[float, Floats]:
    """The mean, and the share of each difficulty in it."""
    counted = form.present & kept[:, None]
    shares = counted / counted.sum()
    return float((shares * form.difficulties).sum()), shares


def _steepness(form: Landmarks, kept: Bools, method: Method) -> tuple[np.floating, Floats]:
    """The statistic whose ratio, new to base, is A; and the derivatives of its log in the landmarks."""
    change = np.zeros((len(kept), 1 + form.difficulties.shape[1]))
    slopes = form.slopes[kept]
    if method == "mean_mean":
        change[kept, 0] = 1 / slopes.sum()
        return slopes.mean(), change
    if method == "mean_geometric_mean":
        change[kept, 0] = 1 / (len(slopes) * slopes)
        return np.exp(np.log(np.abs(slopes)).mean()), change
    mean, shares = _mean_difficulty(form, kept)
    variance = (shares * (form.difficulties - mean) ** 2).sum()
    change[:, 1:] = -shares * (form.difficulties - mean) / variance
    return (variance**-0.5 if variance > _NO_SPREAD**2 else np.float64(np.nan)), change


def _derivatives(anchors: Anchors, kept: Bools, method: Method, A: float) -> Derivatives:
    new_mean, shares = _mean_difficulty(anchors.landmarks[1], kept)
    of_mean = np.pad(shares, ((0, 0), (1, 0)))
    derivatives = {}
    for form, landmarks, sign, unit in zip(anchors.forms, anchors.landmarks, (-1, 1), (1, -A), strict=True):
        of_A = 0 * of_mean if anchors.fixed_slope else sign * A * _steepness(landmarks, kept, method)[1]
        both = np.stack([of_A, unit * of_mean - new_mean * of_A])
        derivatives[form] = form.widen(landmarks.items, landmarks.in_columns(both))
    return derivatives
