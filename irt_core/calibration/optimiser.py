"""L-BFGS with a line search, built on the best curvature that is worth its cost.

Far from the optimum that is the complete-data information, which makes the first step an expanded EM
step. Near it, it is the observed information, which makes the step a Newton step and its length the
distance to the optimum.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from irt_core.arrays import Floats
from irt_core.calibration.curvature import Curvature, Newton
from irt_core.calibration.objective import Objective, Point
from irt_core.calibration.options import Cycle

Stop = Literal["converged", "max_cycles", "interrupted", "stalled", "not_a_peak"]

_MEMORY = 20
# The observed information takes over within this distance, or after this many cycles without it.
_NEAR, _PATIENCE = 0.1, 8
# It is computed afresh when the parameters have moved this far, or progress has been slow this long.
_STALE, _SLOW_CYCLES = 0.15, 4
# A step must be this many times under the tolerance, as the curvature behind it is not exact.
_NEWTON_MARGIN, _QUASI_NEWTON_MARGIN = 2, 20


@dataclass(frozen=True)
class Goal:
    tolerance: float
    max_cycles: int
    # A rough search only brings the estimates near: it stays in single precision and proves nothing.
    rough: bool = False


@dataclass(frozen=True, eq=False)
class Ascent:
    point: Point
    stop: Stop
    distance: float


def maximise(
    objective: Objective,
    evaluate: Callable[[Floats, bool], Point | None],
    start: Point,
    curvature: Curvature | None,
    goal: Goal,
    watch: Callable[[Point, Cycle], bool],
) -> Ascent:
    """`watch` sees every cycle and interrupts by returning True. Without `curvature` there is no Newton step."""
    point, newton = start, None
    history: deque[tuple[Floats, Floats]] = deque(maxlen=_MEMORY)
    distances: list[float] = []
    target = goal.tolerance / (1 if goal.rough else _NEWTON_MARGIN if curvature else _QUASI_NEWTON_MARGIN)
    precise, distance = start.precise, np.inf
    for _ in range(goal.max_cycles):
        step = _direction(point, history, newton)
        distance = objective.distance(point, step)
        if curvature and _needs_curvature(point, newton, distance, distances, target):
            newton = curvature.at(point)
            history.clear()
            distances.clear()
            step = _direction(point, history, newton)
            distance = objective.distance(point, step)
        if watch(point, Cycle(point.value, distance)):
            return Ascent(point, "interrupted", distance)
        if distance < target and (point.precise or goal.rough):
            return Ascent(point, "converged" if newton is None or newton.concave else "not_a_peak", distance)
        # Turn precise when the coming point is expected to be the last.
        rate = min(distance / distances[-1], 1) if distances else 0.1 if newton else 1
        precise = precise or (not goal.rough and 2 * distance * rate < max(target, 4e-5))
        distances.append(distance)
        better = _line_search(objective, evaluate, point, step, precise)
        if better is not None:
            moved, change = better.x - point.x, point.gradient - better.gradient
            if moved @ change > 1e-3 * (moved @ point.gradient):
                history.append((moved, change))
            point = better
        elif history:
            history.clear()
        elif not point.precise and not goal.rough:
            point, precise = evaluate(point.x, True) or point, True
        elif newton and newton.x is not point.x:
            newton, distances = None, [np.inf] * _PATIENCE
        else:
            return Ascent(point, "stalled", distance)
    return Ascent(point, "max_cycles", distance)


def _needs_curvature(
    point: Point, newton: Newton | None, distance: float, past: list[float], target: float
) -> bool:
    if point.objective.start.barrier:
        # A barrier's curvature changes with every step.
        return newton is None or newton.x is not point.x
    if newton is None:
        return distance < _NEAR or len(past) >= _PATIENCE
    if newton.x is point.x:
        return False
    slow = len(past) >= _SLOW_CYCLES and distance > past[-_SLOW_CYCLES] / 20
    stale = not newton.concave or np.abs(point.x - newton.x).max() > _STALE
    return bool(slow or (stale and (distance < target or not newton.concave)))


def _direction(point: Point, history: deque[tuple[Floats, Floats]], newton: Newton | None) -> Floats:
    """The two-loop recursion (Nocedal and Wright, algorithm 7.4), for ascent."""
    residual, shares = point.gradient.copy(), []
    for moved, change in reversed(history):
        shares.append(moved @ residual / (moved @ change))
        residual -= shares[-1] * change
    if newton:
        step = newton.inverse @ residual
    else:
        directions = point.objective.scale_directions(point)
        step = point.complete_inverse.solve(residual) + directions @ (residual @ directions)
    for (moved, change), share in zip(history, reversed(shares), strict=True):
        step += moved * (share - change @ step / (moved @ change))
    return np.asarray(step)


def _line_search(
    objective: Objective,
    evaluate: Callable[[Floats, bool], Point | None],
    point: Point,
    step: Floats,
    precise: bool,
) -> Point | None:
    limited = objective.limit(point, step)
    if limited @ point.gradient <= 0:
        limited = step * np.abs(limited).sum() / max(np.abs(step).sum(), 1e-300) / max(np.abs(step).max(), 1)
    slope, length = float(limited @ point.gradient), 1.0
    while slope >= 0 and length > 1e-5:
        trial = evaluate(point.x + length * limited, precise)
        if trial is None:
            length /= 2
            continue
        gain, noise = trial.value - point.value, max(trial.noise, point.noise)
        if abs(gain) < noise:
            # The values cannot tell, but the slopes at both ends still can.
            gain = length * (slope + float(limited @ trial.gradient)) / 2
        if gain >= 1e-4 * length * slope:
            return trial
        length *= float(np.clip(np.nan_to_num(length * slope / (2 * (length * slope - gain))), 0.1, 0.5))
    return None
