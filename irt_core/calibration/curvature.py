"""The observed information as the optimiser uses it: from a sample of examinees, and inverted."""

from dataclasses import dataclass

import numpy as np

from irt_core.arrays import Floats
from irt_core.calibration.expectation import Batches
from irt_core.calibration.information import EXACT, STEERING, information_cost, observed_information
from irt_core.calibration.objective import Point
from irt_core.likelihood.workers import Workers

# The missing information is a small, smooth correction, so this many responses to an item pin it down.
_RESPONSES_PER_ITEM = 3000
# A matrix is worth this many passes over the data, and any matrix under _CHEAP multiplications is.
_WORTH_PASSES, _CHEAP = 20, 4e9
# A variance this large may be infinite, but for rounding.
_FLAT = 100.0


@dataclass(frozen=True, eq=False)
class Newton:
    x: Floats
    # Where the objective is not concave, its upward curvatures are turned over before inverting.
    inverse: Floats
    concave: bool


class Curvature:
    def __init__(self, everyone: Batches, sample: Batches, workers: Workers) -> None:
        self._everyone, self._sample, self._workers = everyone, sample, workers

    @classmethod
    def if_affordable(cls, point: Point, everyone: Batches, workers: Workers) -> "Curvature | None":
        problem = point.objective.problem
        thinning = problem.thinning(_RESPONSES_PER_ITEM)
        cost = information_cost(everyone, point, thinning)
        if cost > max(_CHEAP, _WORTH_PASSES * everyone.cost * len(point.objective.nodes)):
            return None
        sample = Batches(problem.design, problem.weights, workers, thinning) if thinning > 1 else everyone
        return cls(everyone, sample, workers)

    def at(self, point: Point) -> Newton:
        # Histogram weights can be tiny, and near the end a doubt about concavity must not be rounding.
        delicate = bool(point.objective.start.barrier)
        newton = self._invert(point, exact=delicate)
        flat = (
            not newton.concave or np.diag(newton.inverse)[~point.objective.asymptotes].max(initial=0) > _FLAT
        )
        doubtful = flat and np.abs(newton.inverse @ point.gradient).max(initial=0) < 0.01
        return self._invert(point, exact=True) if doubtful and not delicate else newton

    def _invert(self, point: Point, exact: bool) -> Newton:
        batches, accuracy = (self._everyone, EXACT) if exact else (self._sample, STEERING)
        information = observed_information(point, batches, self._workers, accuracy).observed
        inverse = positive_inverse(information)
        if inverse is not None:
            return Newton(point.x, inverse, concave=True)
        scale = 1 / np.sqrt(np.abs(np.diag(information)) + 1e-12)
        curvatures, axes = np.linalg.eigh(information * scale * scale[:, None])
        axes *= scale[:, None]
        return Newton(point.x, axes / np.maximum(np.abs(curvatures), 1e-6) @ axes.T, concave=False)


def positive_inverse(matrix: Floats) -> Floats | None:
    """The inverse, or None unless the matrix is positive definite beyond rounding."""
    try:
        pivots = np.diag(np.linalg.cholesky(matrix)) ** 2
    except np.linalg.LinAlgError:
        return None
    return np.linalg.inv(matrix) if (pivots > 1e-9 * np.diag(matrix)).all() else None
