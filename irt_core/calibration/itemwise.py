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
_MOST_ROUNDS, _SETTLED = 20, 0.002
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

    moves, correction = _weak_directions(point, inverse, block_diagonal(blocks), everyone, workers)
    n_shared = len(parameters.shared_names)
    moves, correction = np.column_stack([inverse.spread, moves]), np.pad(correction, (n_shared, 0))
    correction[:n_shared, :n_shared] = inverse.shared_covariance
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


def _weak_directions(
    point: Point, inverse: BlockInverse, blocks: sparse.csr_array, everyone: Batches, workers: Workers
) -> tuple[Floats, Floats]:
    """Directions Z and a matrix C for which the covariance is nearly the blocks' inverse plus Z C Z'.

    Block Lanczos: each round adds what moves along with the last directions, such as the items that only
    one group took, until the variances of the first directions have settled.
    """
    loadings = point.objective.parameters.matrix
    metric = loadings.T @ blocks @ loadings
    moves = products = np.zeros((len(point.x), 0))
    candidates, variances = _joint_moves(point, inverse), None
    for _ in range(_MOST_ROUNDS):
        candidates = candidates / np.sqrt(np.abs((candidates * (metric @ candidates)).sum(axis=0)) + 1e-300)
        candidates -= moves @ (moves.T @ (metric @ candidates))
        lengths, axes = np.linalg.eigh(candidates.T @ (metric @ candidates))
        new = candidates @ axes[:, lengths > 1e-8] / np.sqrt(lengths[lengths > 1e-8])
        if not new.shape[1]:
            break
        pulls = _curvature_along(point, new, everyone, workers)
        moves, products = np.column_stack([moves, new]), np.column_stack([products, pulls])
        before, variances = variances, np.diag(np.linalg.inv(moves.T @ products))
        if before is not None and np.allclose(variances[: len(before)], before, rtol=_SETTLED):
            break
        variances = variances[: len(variances if before is None else before)]
        candidates = np.column_stack([inverse.solve(pull) for pull in pulls.T])
    covariance = np.linalg.inv(moves.T @ products)
    return moves, (covariance + covariance.T) / 2 - np.eye(len(covariance))


def _joint_moves(point: Point, inverse: BlockInverse) -> Floats:
    """Moves of the shared values, of the whole scale and of each group."""
    objective = point.objective
    moves = [*inverse.spread.T, *(objective.move_of_scale(point, move)[0] for move in ("shift", "stretch"))]
    n_families = len(objective.start.items.families)
    for index in range(n_families, len(objective.terms)):
        for member, jacobian in enumerate(objective.terms[index].report_jacobian(point.params[index])):
            for slope in jacobian:
                pull = [np.zeros_like(params) for params in point.params]
                pull[index][member] = slope
                moves.append(inverse.solve(objective.parameters.reduce(pull)))
    return np.column_stack(moves)


def _curvature_along(point: Point, moves: Floats, everyone: Batches, workers: Workers) -> Floats:
    """The observed information times each move, from the change in the exact gradient."""
    products = np.zeros_like(moves)
    for index, move in enumerate(moves.T):
        length = _PROBE / np.abs(move).max()
        while (probe := point.objective.evaluate(point.x + length * move, everyone, workers, True)) is None:
            length /= 10
        products[:, index] = (point.gradient - probe.gradient) / length
    return products
