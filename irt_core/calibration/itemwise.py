"""Each item's own covariance, for banks too large for the joint information matrix.

An item's block of the missing information is the sum of the posterior variance of its score, taken as
the examinee's variance of theta times the squared slope of that score in theta. What the blocks leave
out lies mostly along a few moves of many parameters at once (of the scale, and of each population),
so the exact curvature along those is measured and the covariance corrected there.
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
from irt_core.models.base import weighted_outer

_PROBE = 1e-5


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
    parameters, nodes = objective.parameters, objective.nodes

    def counts(reweigh: Callable[[Floats, Posterior], Floats]) -> list[Floats]:
        return split_rows(
            everyone.expect(point.table, objective.table_rows, workers, False, reweigh)[1], point.tables
        )

    def missing(power: int) -> list[Floats]:
        spread = counts(lambda weights, found: weights**power * found.moments(nodes)[1])
        return [
            weighted_outer(np.gradient(g, nodes, axis=3), c)
            for g, c in zip(point.table_gradients, spread, strict=True)
        ]

    blocks = [whole - lost for whole, lost in zip(point.complete_curvature(), missing(1), strict=True)]
    inverse = BlockInverse(parameters, blocks)
    own, design_effect = inverse.inverses, 1.0
    if objective.problem.sandwich:
        squared = counts(lambda weights, _: weights**2)
        parts = zip(
            parameters.terms,
            own,
            point.table_gradients,
            squared,
            missing(2),
            point.log_prior.stiffness,
            strict=True,
        )
        own = []
        for term, bread, gradient, cells, lost, prior in parts:
            meat = (
                np.swapaxes(term.own_loading, 1, 2)
                @ (weighted_outer(gradient, cells) - lost + prior)
                @ term.own_loading
            )
            own.append(bread @ meat @ bread)
        design_effect = squared[-1].sum() / point.counts[-1].sum()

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


def _joint_moves(point: Point, inverse: BlockInverse) -> Floats:
    """Independent directions in the free parameters: the shared values first, then the scale and
    the groups.
    """
    objective = point.objective
    populations = objective.parameters.terms[-1]
    candidates = [*inverse.spread.T, *objective.scale_directions(point).T]
    if not objective.start.barrier:
        candidates += [
            np.eye(1, len(point.x), place)[0] for place in range(populations.own.start, populations.own.stop)
        ]
    moves = np.zeros((len(point.x), 0))
    for candidate in candidates:
        if np.linalg.matrix_rank(wider := np.column_stack([moves, candidate])) > moves.shape[1]:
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
