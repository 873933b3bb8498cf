"""Equipercentile equivalents. Each whole score is spread evenly from half a point below it to half above.

Distributions hold the shares of the scores 0, 1, 2, ... on their last axis. Other axes are replications.
"""

import numpy as np

from irt_core.arrays import Floats, Ints

# Two ranks that differ by this share of themselves differ only by rounding.
_TIE = 1e-12


def equipercentile(points: Floats, source: Floats, target: Floats) -> Floats:
    """The points of `target` with the percentile ranks that `points` have in `source`."""
    source_top, target_top = source.shape[-1] - 1, target.shape[-1] - 1
    below = _rank(points, source)
    # The upper half is counted from the top: a rank near 1 has no digits left for a rare score.
    above = _rank(source_top - points, source[..., ::-1])
    return np.where(below <= above, _point(below, target), target_top - _point(above, target[..., ::-1]))


def equipercentile_change(
    equivalents: Floats, target: Floats, source_change: Floats, target_change: Floats
) -> tuple[Floats, Floats]:
    """How the equivalents of 0, 1, 2, ... follow small changes (scores, parameters) in each distribution."""
    density = density_at(equivalents, target)[:, None]
    # Changes in the shares sum to 0, so the upper half can be counted from the top here too.
    from_top = _rank(equivalents, target)[:, None] > 0.5

    def in_rank(points: Floats, change: Floats) -> Floats:
        covered = np.clip(points[:, None] + 0.5 - np.arange(len(change)), 0, 1)
        moved = (covered - from_top) @ change
        return np.asarray(np.divide(moved, density, out=np.full_like(moved, np.nan), where=density > 0))

    scores = np.arange(len(equivalents), dtype=float)
    return in_rank(scores, source_change), -in_rank(equivalents, target_change)


def density_at(points: Floats, shares: Floats) -> Floats:
    """The share of the score whose interval holds each point."""
    return shares[_nearest_score(points, shares)]


def _nearest_score(points: Floats, shares: Floats) -> Ints:
    return np.asarray(np.clip(np.floor(points + 0.5).astype(int), 0, shares.shape[-1] - 1))


def _rank(points: Floats, shares: Floats) -> Floats:
    points = np.broadcast_to(points, (*shares.shape[:-1], points.shape[-1]))
    score = _nearest_score(points, shares)
    lower, own = (np.take_along_axis(values, score, axis=-1) for values in (_below(shares), shares))
    return np.asarray(lower + (points + 0.5 - score) * own)


def _point(ranks: Floats, shares: Floats) -> Floats:
    """The inverse of `_rank`: -0.5 for a rank of 0, and the middle of a gap where nobody scored."""
    below = _below(shares)
    ends = []
    for rank in (ranks * (1 - _TIE), ranks * (1 + _TIE)):
        score = (below[..., None, 1:] < rank[..., None]).sum(axis=-1)
        lower, own = (np.take_along_axis(values, score, axis=-1) for values in (below, shares))
        covered = np.divide(np.minimum(rank - lower, own), own, out=np.zeros_like(rank), where=own > 0)
        ends.append(score - 0.5 + covered)
    return np.asarray((ends[0] + ends[1]) / 2)


def _below(shares: Floats) -> Floats:
    below = np.zeros_like(shares)
    np.cumsum(shares[..., :-1], axis=-1, out=below[..., 1:])
    return below
