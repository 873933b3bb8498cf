"""Polynomial log-linear smoothing of score distributions (Holland and Thayer, 2000)."""

from dataclasses import dataclass, replace

import numpy as np

from irt_core.arrays import Floats
from irt_core.equating.counts import ScoreCounts
from irt_core.errors import InputError

_MAX_STEPS = 1000
_MAX_HALVINGS = 200
# On the gain in log-likelihood, per examinee, that a Newton step promises.
_TOLERANCE = 1e-16


@dataclass(frozen=True)
class LogLinear:
    """The fit keeps the first `degree` moments of the total and `anchor_degree` of the anchor.

    It also keeps the mean of total^i anchor^j for i and j from 1 up to the two numbers in `cross`.
    """

    degree: int = 4
    anchor_degree: int = 4
    cross: tuple[int, int] = (1, 1)

    def __post_init__(self) -> None:
        degrees = (self.degree, self.anchor_degree)
        if not all(1 <= cross <= degree <= 10 for cross, degree in zip(self.cross, degrees, strict=True)):
            raise InputError(f"Degrees run from 1 to 10, and those in cross cannot exceed them: {self}.")


def presmooth(scores: ScoreCounts, model: LogLinear) -> ScoreCounts:
    """The fitted counts. Cells that an internal anchor rules out stay empty."""
    fitted = fit_tables(scores.table[None], scores, model)[0]
    return replace(scores, counts=fitted.reshape(scores.counts.shape))


def fit_tables(tables: Floats, like: ScoreCounts, model: LogLinear) -> Floats:
    """Maximum-likelihood fits to several tables (replications, totals, anchor scores) at once."""
    fitted = np.zeros(tables.shape)
    counts = tables[:, like.possible]
    sizes = counts.sum(axis=1, keepdims=True)
    fitted[:, like.possible] = sizes * _newton(counts / sizes, design_matrix(like, model))
    return fitted


def design_matrix(scores: ScoreCounts, model: LogLinear) -> Floats:
    """(possible cells, terms): powers of the standardised scores, which keep the fit well conditioned."""
    degrees = (model.degree, model.anchor_degree if scores.has_anchor else 0)
    for degree, seen, kind in zip(degrees, scores.distinct_scores, ("total", "anchor"), strict=True):
        if degree >= seen:
            raise InputError(f"Only {seen} different {kind} scores were seen. Smooth with a lower degree.")
    shares = scores.table[scores.possible] / scores.examinees
    centred = [cells - shares @ cells for cells in np.nonzero(scores.possible)]
    total, anchor = (values / (np.sqrt(shares @ values**2) or 1) for values in centred)
    return np.column_stack(
        [
            total**i * anchor**j
            for i in range(degrees[0] + 1)
            for j in range(degrees[1] + 1)
            if i == 0 or j == 0 or (i <= model.cross[0] and j <= model.cross[1])
        ]
    )


def _newton(shares: Floats, design: Floats) -> Floats:
    """Poisson regression of each row of `shares`, with steps halved until they gain."""
    terms = design.shape[1]
    products = (design[:, :, None] * design[:, None, :]).reshape(len(design), -1)
    logs = np.full(shares.shape, -np.log(shares.shape[1]))
    active = np.arange(len(shares))
    for _ in range(_MAX_STEPS):
        observed, fitted = shares[active], np.exp(logs[active])
        gradient = (observed - fitted) @ design
        # The ridge serves a resample with too few different scores to determine every term.
        hessian = (fitted @ products).reshape(-1, terms, terms) * (1 + 1e-14 * np.eye(terms))
        step = np.linalg.solve(hessian, gradient[..., None])[..., 0]
        unfinished = np.abs((step * gradient).sum(axis=1)) > _TOLERANCE
        if not unfinished.any():
            return np.asarray(np.exp(logs))
        active = active[unfinished]
        logs[active] += _damped(step[unfinished] @ design.T, logs[active], observed[unfinished])
    raise InputError("The log-linear model does not converge on these scores. Smooth with a lower degree.")


def _damped(change: Floats, logs: Floats, observed: Floats) -> Floats:
    fitted = np.exp(logs)
    for _ in range(_MAX_HALVINGS):
        gain = (observed * change - (np.exp(np.minimum(logs + change, 50)) - fitted)).sum(axis=1)
        worse = gain < -1e-14
        if not worse.any():
            break
        change[worse] /= 2
    return change
