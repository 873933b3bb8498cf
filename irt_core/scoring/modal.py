"""Scores that solve an equation: ML, MAP, Warm's (1989) WLE and the inverse test characteristic curve.

Each is the highest point of a curve over ability, built for a block of examinees by one matrix product.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from irt_core.arrays import Bools, Floats
from irt_core.curves import ABILITY_LIMIT
from irt_core.errors import InputError
from irt_core.items import Family, Items
from irt_core.likelihood.design import Block
from irt_core.likelihood.posterior import log_joint
from irt_core.quadrature import MAX_POINTS, Population, Quadrature
from irt_core.scoring.options import STATUSES
from irt_core.scoring.peaks import FineGrid, Peaks
from irt_core.scoring.sitting import Sitting

# A curve that is still rising this far out has no finite maximum worth reporting.
_SEARCH = 10.0
# The grid's step times the steepest slope. Interpolation then errs by about 1e-6.
_STEP_PER_SLOPE = 0.4
_BLOCK = 1024


def maximum_likelihood(sitting: Sitting) -> Floats:
    return _scan(sitting, lambda block: block.likelihood_peak(rescue=True))


def posterior_mode(sitting: Sitting) -> Floats:
    if any(prior.weights is not None for prior in sitting.priors):
        raise InputError("MAP needs a normal prior, not a histogram. Use eap, or give a mean and a variance.")
    return _scan(sitting, lambda block: block.likelihood_peak(prior=sitting.priors[block.group]))


def weighted_likelihood(sitting: Sitting) -> Floats:
    return _scan(sitting, lambda block: block.likelihood_peak(warm=True))


def inverse_true_score(sitting: Sitting) -> Floats:
    if sitting.coded.logits is not None:
        raise InputError("Continuous items have no summed score. Use eap, map or ml.")
    return _scan(sitting, lambda block: block.true_score_root())


def _scan(sitting: Sitting, estimate: Callable[["_Curves"], Floats]) -> Floats:
    """Rows of theta, se and status."""
    tables = _Tables(sitting)
    return sitting.scan(lambda block: estimate(_Curves(tables, block)), 3, _BLOCK)


class _Tables:
    """What can be summed over an examinee's responses, each made when first needed."""

    def __init__(self, sitting: Sitting) -> None:
        self.sitting = sitting
        low, high = min(sitting.options.bounds[0], -_SEARCH), max(sitting.options.bounds[1], _SEARCH)
        # In round numbers, so that a nudge to the items leaves the grid as it is.
        steps = 10 * np.ceil((high - low) * max(_steepest(sitting.items), 3) / _STEP_PER_SLOPE / 10)
        self.grid = FineGrid(low, high, int(min(steps, MAX_POINTS)))

    @cached_property
    def log_likelihood(self) -> Floats:
        return self.sitting.table(lambda family: family.model.log_probability(family.params, self.grid.nodes))

    @cached_property
    def information(self) -> Floats:
        return self.sitting.table_of_items(
            lambda family: family.model.information(family.params, self.grid.nodes)
        )

    @cached_property
    def warm_numerator(self) -> Floats:
        return self.sitting.table_of_items(lambda f: f.model.warm_numerator(f.params, self.grid.nodes))

    @cached_property
    def true_score(self) -> Floats:
        """On the grid, and then its limits at the two ends of the ability scale."""
        theta = np.append(self.grid.nodes, [-ABILITY_LIMIT, ABILITY_LIMIT])
        return self.sitting.table_of_items(lambda family: family.model.expected_score(family.params, theta))

    @cached_property
    def score_variance(self) -> Floats:
        def variance(family: Family) -> Floats:
            scores = np.arange(family.model.n_categories)[:, None]
            spread = scores - family.model.expected_score(family.params, self.grid.nodes)[:, None]
            return np.asarray(
                (family.model.probability(family.params, self.grid.nodes) * spread**2).sum(axis=1)
            )

        return self.sitting.table_of_items(variance)

    @cached_property
    def points(self) -> Floats:
        """The points gained and the points lost."""

        def points(family: Family) -> Floats:
            scores = np.arange(family.model.n_categories, dtype=float)
            return np.tile(np.column_stack([scores, scores[::-1]]), (len(family.params), 1, 1))

        return self.sitting.table(points)


class _Curves:
    """One block of examinees."""

    def __init__(self, tables: _Tables, block: Block) -> None:
        self._tables, self._block, self._grid = tables, block, tables.grid
        self._sitting, self._options, self.group = tables.sitting, tables.sitting.options, block.cohort.group
        self._features = self._sitting.design.features(block).ready(np.float64, self._sitting.workers)

    def likelihood_peak(
        self, prior: Population | None = None, warm: bool = False, rescue: bool = False
    ) -> Floats:
        grid, tables = self._grid, self._tables
        likelihood = log_joint(
            self._features, tables.log_likelihood[self._block.cohort.columns], self._sitting.workers
        )
        information = np.maximum(self._sum(tables.information, "information"), 1e-300)
        curves = likelihood
        if prior:
            curves = self._plus(likelihood, -((grid.nodes[:, None] - prior.mean) ** 2) / (2 * prior.variance))
        if warm:
            curves = self._plus(
                likelihood, grid.integral(self._sum(tables.warm_numerator, "warm") / (2 * information))
            )
        theta, inside = grid.peaks(curves)
        status = np.where(inside, STATUSES.index("ok"), STATUSES.index("at_bound"))
        if rescue and not inside.all() and self._sitting.coded.logits is None:
            self._rescue(likelihood, theta, status, ~inside)
        self._keep_in_bounds(theta, status)
        precision = np.exp(grid.at(np.log(information), theta))
        if self._options.information == "observed":
            observed = -grid.at(likelihood, theta, derivative=2)
            precision = np.where(observed > 0, observed, precision)
        return np.stack([theta, (precision + (1 / prior.variance if prior else 0)) ** -0.5, status])

    def true_score_root(self) -> Floats:
        """The standard error is that of the summed score, carried through the curve."""
        gained, lost = self._sum(self._tables.points, "points") * np.ones(len(self._block.rows))
        true_score = self._sum(self._tables.true_score, "true_score")
        beyond = (gained <= true_score[-2] + 1e-9) | (gained >= true_score[-1] - 1e-9)
        inward = self._options.extremes.adjustment
        # Totals just inside the range move too, so that a higher total never gets a lower score.
        targets = np.clip(gained, true_score[-2] + inward, true_score[-1] - inward)
        theta, inside = self._root(
            true_score[:-2], gained if self._options.extremes.rule == "bound" else targets
        )
        status = np.where(inside & ~beyond, STATUSES.index("ok"), _extreme_status(gained, lost))
        self._keep_in_bounds(theta, status)
        variance = self._grid.at(self._sum(self._tables.score_variance, "variance"), theta)
        rise = self._grid.at(true_score[:-2], theta, derivative=1)
        return np.stack([theta, np.sqrt(np.abs(variance)) / np.maximum(np.abs(rise), 1e-150), status])

    def _rescue(self, likelihood: Floats, theta: Floats, status: np.ndarray, needy: Bools) -> None:
        """Give a finite score, by the named rule, to those whose likelihood rises without end."""
        extremes, size = self._options.extremes, len(theta)
        gained, lost = np.broadcast_to(self._sum(self._tables.points, "points"), (2, size))
        status[needy] = _extreme_status(gained, lost)[needy]
        if extremes.rule == "adjust_total":
            true_score = self._sum(self._tables.true_score, "true_score")
            true_score = np.broadcast_to(true_score, (len(true_score), size))[:, needy]
            low, high = true_score[-2] + extremes.adjustment, true_score[-1] - extremes.adjustment
            theta[needy] = self._root(true_score[:-2], np.where(theta[needy] > 0, high, low)).theta
        elif (
            extremes.rule == "adjust_weakest"
            and (needy := needy & (status != STATUSES.index("at_bound"))).any()
        ):
            change = self._step_on_weakest_item(needy, upward=status[needy] == STATUSES.index("all_lowest"))
            theta[needy] = self._grid.peaks(likelihood[:, needy] + extremes.adjustment * change).theta

    def _step_on_weakest_item(self, needy: Bools, upward: Bools) -> Floats:
        """The change in log-likelihood when each one's item of lowest slope moves a category off its end."""
        items = self._sitting.items
        answered = self._sitting.coded.responses.take(self._block.rows[needy]).to_dense() >= 0
        weakest = np.where(answered, np.nan_to_num(items.a, nan=1e9), np.inf).argmin(axis=1)
        distinct, place = np.unique(weakest, return_inverse=True)

        def steps(family: Family) -> Floats:
            logs = family.model.log_probability(family.params, self._grid.nodes)
            return np.asarray(logs[:, [-2, 1]] - logs[:, [-1, 0]])

        changes = items.select(items.names[j] for j in distinct).stack(steps, 2, len(self._grid.nodes))
        return np.asarray(changes[place, upward.astype(int)].T)

    def _root(self, true_score: Floats, targets: Floats) -> Peaks:
        """Where the true score rises through the target, the integral of their difference peaks."""
        return self._grid.peaks(self._grid.nodes[:, None] * targets - self._grid.integral(true_score))

    def _keep_in_bounds(self, theta: Floats, status: np.ndarray) -> None:
        low, high = self._options.bounds
        status[((theta < low) | (theta > high)) & (status == STATUSES.index("ok"))] = STATUSES.index(
            "at_bound"
        )
        np.clip(theta, low, high, out=theta)

    def _sum(self, table: Floats, name: str) -> Floats:
        """(Q, examinees), or (Q, 1) where all have the same sum."""
        table = table[self._block.cohort.columns]
        return (
            log_joint(self._features, table, self._sitting.workers, name) if table[1:].any() else table[:1].T
        )

    def _plus(self, likelihood: Floats, penalty: Floats) -> Floats:
        return np.add(
            likelihood, penalty, out=self._sitting.workers.scratch("curves", likelihood.shape, np.float64)
        )


def _extreme_status(gained: Floats, lost: Floats) -> np.ndarray:
    names = [STATUSES.index(name) for name in ("all_lowest", "all_highest", "at_bound")]
    return np.select([gained < 1e-9, lost < 1e-9], names[:2], names[2])


def _steepest(items: Items) -> float:
    """The slope of a 2PL item whose log-likelihood would bend as sharply as the sharpest of these."""
    grid = Quadrature(121)
    rises = (np.diff(family.model.theta_slope(family.params, grid.nodes)) for family in items.families)
    sharpest = max(np.abs(rise).max() for rise in rises) / grid.step
    return float(max(2 * np.sqrt(sharpest), np.nan_to_num(np.abs(items.a)).max()))
