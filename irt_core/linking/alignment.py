"""The constants of any number of forms that minimise a sum of criteria, by Newton's method.

The unknowns are log A and B of each form in turn, so that no step can make A negative.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from irt_core.arrays import Floats, Ints
from irt_core.errors import InputError, listed
from irt_core.linking.constants import Constants, Derivatives
from irt_core.linking.criteria import Criterion, Local
from irt_core.linking.estimates import Estimates

# Newton's method leaves about the square of its last step.
_TOLERANCE = 1e-5
_MAX_STEPS = 100
# A step this short is taken on trust: the criterion may then change by less than its own error.
_SHORT_STEP = 1e-3
# The criterion is flat in some direction when its curvatures are further apart than this.
_CONDITION = 1e12


@dataclass(frozen=True, eq=False)
class Alignment:
    forms: Sequence[Estimates]
    criteria: Sequence[Criterion]
    # (unknowns, free): the directions in which the unknowns may move.
    free: Floats

    def solve(self, start: Floats) -> list[Constants]:
        """The constants of each form, from starting values (forms, 2) of log A and B."""
        point = start.reshape(-1)
        here = self._evaluate(point)
        for _ in range(_MAX_STEPS):
            step = self._step(here, point)
            size = np.abs(step / _units(point)).max()
            if size < _TOLERANCE:
                point = point + step
                return [
                    Constants(float(np.exp(log_A)), float(B), partial(self._derivatives, point, index))
                    for index, (log_A, B) in enumerate(point.reshape(-1, 2))
                ]
            step, size = step / max(size, 1), min(size, 1)
            while (there := self._evaluate(point + step)).value > here.value and size > _SHORT_STEP:
                step, size = step / 2, size / 2
            point, here = point + step, there
        raise self._failure()

    def _step(self, here: Local, point: Floats) -> Floats:
        free = self.free * _units(point)[:, None]
        for matrix in (here.hessian, here.gauss_newton):
            curvatures, axes = np.linalg.eigh(free.T @ matrix @ free)
            if curvatures[0] > max(curvatures[-1], 0) / _CONDITION:
                return np.asarray(-free @ axes @ (here.gradient @ free @ axes / curvatures))
        raise self._failure()

    def _failure(self) -> InputError:
        method = self.criteria[0].linking.method
        return InputError(
            f"The {method} criterion for {listed(form.name for form in self.forms)} "
            "has no minimum at a positive slope constant. Check that the anchors are the same items, scored "
            "the same way, and that the linking population lies where their curves rise."
        )

    def _evaluate(self, point: Floats) -> Local:
        value, gradient = 0.0, np.zeros(len(point))
        hessian, gauss_newton = np.zeros((2, len(point), len(point)))
        for criterion in self.criteria:
            at = self._unknowns(criterion)
            alpha, beta, first, second = _passage(point[at])
            local, block = criterion.at(alpha, beta), np.ix_(at, at)
            value += local.value
            gradient[at] += local.gradient @ first
            hessian[block] += first.T @ local.hessian @ first + second @ local.gradient
            gauss_newton[block] += first.T @ local.gauss_newton @ first
        return Local(value, gradient, hessian, gauss_newton)

    def _unknowns(self, criterion: Criterion) -> Ints:
        own, other = (2 * self.forms.index(form) for form in criterion.comparison.forms)
        return np.array([own, own + 1, other, other + 1])

    def _derivatives(self, point: Floats, index: int) -> Derivatives:
        """By the implicit function theorem: the gradient stays 0 as the item parameters move."""
        hessian = self.free.T @ self._evaluate(point).hessian @ self.free
        response = -(self.free @ np.linalg.solve(hessian, self.free.T))[2 * index : 2 * index + 2]
        response[0] *= np.exp(point[2 * index])
        derivatives = {form: np.zeros((2, len(form.labels))) for form in self.forms}
        for criterion in self.criteria:
            at = self._unknowns(criterion)
            alpha, beta, first, _ = _passage(point[at])
            for form, mixed in criterion.mixed_derivatives(alpha, beta).items():
                derivatives[form] += response[:, at] @ first.T @ mixed
        return derivatives


def _units(point: Floats) -> Floats:
    """What counts as a long step in each unknown: a form's B is measured against its A."""
    units = np.ones(len(point))
    units[1::2] = np.maximum(np.exp(point[::2]), 1)
    return units


def _passage(unknowns: Floats) -> tuple[float, float, Floats, Floats]:
    """alpha and beta from one form's scale to another's, with derivatives (2, 4) and (4, 4, 2)."""
    log_A, B, other_log_A, other_B = unknowns
    shrink = np.exp(-other_log_A)
    alpha, beta = np.exp(log_A) * shrink, (B - other_B) * shrink
    first = np.array([[alpha, 0, -alpha, 0], [0, shrink, -beta, -shrink]])
    second = np.zeros((4, 4, 2))
    second[0, :, 0], second[2, :, 0] = first[0], -first[0]
    second[2, :, 1] = second[:, 2, 1] = -first[1]
    return float(alpha), float(beta), first, second
