"""Each item's own covariance, for banks too large for the joint information matrix.

An item's block of the missing information is the sum of the posterior covariance of its own score.
What the blocks leave out lies mostly along a few moves of many parameters at once (of the scale, and of
each population), so the exact curvature along those is measured and the covariance corrected there.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse

from irt_core.arrays import Floats
from irt_core.calibration.expectation import Batches
from irt_core.calibration.objective import Point
from irt_core.calibration.parameters import BlockInverse, block_diagonal
from irt_core.likelihood.coding import split_rows
from irt_core.likelihood.posterior import Posterior
from irt_core.likelihood.workers import Workers

_PROBE = 1e-5
_MOST_CURVES, _WEAKEST_CURVE = 16, 1e-7


def itemwise_covariance(
    point: Point,
    everyone: Batches,
    workers: Workers,
    reporting: sparse.csr_array,
    jacobians: Sequence[Floats],
) -> sparse.csr_array:
    """Block-diagonal over the rows of `reporting`, which are those of `jacobians` and then the
    shared values.
    """
    objective = point.objective
    parameters, scores = objective.parameters, _SmoothScores(point, everyone, workers)
    blocks = [
        whole - lost for whole, lost in zip(point.complete_curvature(), scores.covariance(1), strict=True)
    ]
    inverse = BlockInverse(parameters, blocks)
    own, design_effect = inverse.inverses, 1.0
    if objective.problem.sandwich:
        meats = [
            meat + prior
            for meat, prior in zip(scores.mean_products(2), point.log_prior.stiffness, strict=True)
        ]
        breads = [
            bread @ np.swapaxes(term.own_loading, 1, 2)
            for bread, term in zip(own, parameters.terms, strict=True)
        ]
        own = [bread @ meat @ np.swapaxes(bread, 1, 2) for bread, meat in zip(breads, meats, strict=True)]
        weights = objective.problem.weights
        design_effect = float(weights @ weights / weights.sum())

    moves = _joint_moves(point, inverse)
    working = parameters.matrix @ moves
    assumed = np.linalg.inv(working.T @ (block_diagonal(blocks) @ working))
    actual = np.linalg.inv(moves.T @ _curvature_along(point, moves, everyone, workers))
    correction = (actual + actual.T) / 2 - assumed
    n_shared = len(parameters.shared_names)
    correction[:n_shared, :n_shared] += inverse.shared_covariance
    reach = reporting @ moves
    covariances, start = [], 0
    for jacobian, term, block in zip(jacobians, parameters.terms, own, strict=True):
        members, size = jacobian.shape[:2]
        along = reach[start : (start := start + members * size)].reshape(members, size, -1)
        direct = jacobian @ term.own_loading
        joint = design_effect * along @ correction @ np.swapaxes(along, 1, 2)
        covariances.append(direct @ block @ np.swapaxes(direct, 1, 2) + joint)
    if n_shared:
        covariances.append(design_effect * (reach[start:] @ correction @ reach[start:].T)[None])
    return block_diagonal(covariances)


class _SmoothScores:
    """Every item's scores as sums of a few shared curves over theta, whose moments are cheap to add up."""

    def __init__(self, point: Point, everyone: Batches, workers: Workers) -> None:
        self._point, self._everyone, self._workers = point, everyone, workers
        # Each node matters as much as people are near it, with some weight left for the tails.
        importance = np.sum([counts.sum(axis=(0, 1)) for counts in point.counts], axis=0) ** 0.25
        curves = np.concatenate([slopes.reshape(-1, len(importance)) for slopes in point.table_gradients])
        curves /= np.linalg.norm(curves * importance, axis=1, keepdims=True) + 1e-300
        products = curves.T @ curves
        strengths, axes = np.linalg.eigh(products * importance * importance[:, None])
        kept = np.flatnonzero(strengths > _WEAKEST_CURVE * strengths[-1])[-_MOST_CURVES:]
        projection = importance[:, None] * axes[:, kept]
        self._curves = (products @ projection / strengths[kept]).T.astype(np.float32)
        self._loadings = [slopes @ projection for slopes in point.table_gradients]
        self._pairs = np.triu_indices(len(kept))

    def covariance(self, power: int) -> list[Floats]:
        """Per member (m, p, p): the posterior covariance of its score, summed with weights to that power."""
        first, second = self._pairs
        squares = self._curves[first] * self._curves[second]
        return self._sum(lambda found: _mean(squares, found) - self._products_of_means(found), power)

    def mean_products(self, power: int) -> list[Floats]:
        """Likewise, the outer product of its posterior mean score."""
        return self._sum(self._products_of_means, power)

    def _products_of_means(self, found: Posterior) -> Floats:
        means = _mean(self._curves, found)
        return means[self._pairs[0]] * means[self._pairs[1]]

    def _sum(self, moments: Callable[[Posterior], Floats], power: int) -> list[Floats]:
        point = self._point

        def summarise(weights: Floats, found: Posterior) -> Floats:
            return moments(found) * (weights**power).astype(np.float32)

        totals = self._everyone.totals(point.table, point.objective.table_rows, self._workers, summarise)
        pair = np.zeros((len(self._curves),) * 2, dtype=int)
        pair[self._pairs] = pair.T[self._pairs] = np.arange(totals.shape[1])
        return [
            np.einsum("mpkr,mkrs,mqks->mpq", loadings, sums[..., pair], loadings, optimize=True)
            for loadings, sums in zip(self._loadings, split_rows(totals, point.tables), strict=True)
        ]


def _mean(curves: Floats, found: Posterior) -> Floats:
    return np.asarray(curves[:, found.window] @ found.density / found.total)


def _joint_moves(point: Point, inverse: BlockInverse) -> Floats:
    """Independent directions in the free parameters: the shared values first, then the scale and
    the groups.
    """
    objective = point.objective
    populations = objective.parameters.terms[-1]
    candidates = [
        *inverse.spread.T,
        objective.move_of_scale(point, "shift")[0],
        objective.move_of_scale(point, "stretch")[0],
    ]
    if not objective.start.barrier:
        candidates += [
            np.eye(1, len(point.x), place)[0] for place in range(populations.own.start, populations.own.stop)
        ]
    moves = np.zeros((len(point.x), 0))
    for candidate in candidates:
        if np.linalg.matrix_rank(wider := np.column_stack([moves, candidate]), tol=1e-8) > moves.shape[1]:
            moves = wider
    return moves


def _curvature_along(point: Point, moves: Floats, everyone: Batches, workers: Workers) -> Floats:
    """The observed information times each move, from the change in the exact gradient."""
    products = np.zeros_like(moves)
    for index, move in enumerate(moves.T):
        length = _PROBE / np.abs(move).max()
        probe = point.objective.evaluate(point.x + length * move, everyone, workers, precise=True)
        products[:, index] = np.nan if probe is None else (point.gradient - probe.gradient) / length
    return products
