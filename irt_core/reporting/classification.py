"""How often a test puts people in their true level (accuracy), and in the same level twice (consistency)."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from irt_core.arrays import Floats, Ints, frozen
from irt_core.curves import conditional_score_distribution, highest_score, total_information, true_score
from irt_core.errors import InputError, listed
from irt_core.items import Items, abilities
from irt_core.quadrature import MAX_POINTS, Population
from irt_core.reporting.scale import per_examinee, rising_cuts

# The true level jumps at each cut, so sums over a normal population need a far finer grid than usual.
_STANDARD_GRID = np.linspace(-6, 6, 24_000)


@dataclass(frozen=True, eq=False)
class Classification:
    # Shares of the people by true level (rows) and observed level (columns).
    confusion: Floats
    # Shares of the people by observed level on one sitting (rows) and on another (columns).
    agreement: Floats
    # Shares of the people who are in each true level and get the same level on two sittings.
    consistent_by_level: Floats
    # Each examinee or node, and the two indices there. All are NaN for an examinee with no ability.
    theta: Floats = field(repr=False)
    conditional_accuracy: Floats = field(repr=False)
    conditional_consistency: Floats = field(repr=False)

    @property
    def accuracy(self) -> float:
        return float(np.trace(self.confusion))

    @property
    def consistency(self) -> float:
        return float(np.trace(self.agreement))

    @property
    def kappa(self) -> float:
        """Cohen's kappa: consistency beyond chance. NaN where everybody is in one level."""
        chance = float((self.agreement.sum(axis=1) ** 2).sum())
        return (self.consistency - chance) / (1 - chance) if chance < 1 - 1e-12 else np.nan


def rudner_classification(
    precision: Items | ArrayLike,
    cuts: ArrayLike,
    people: Population | ArrayLike | None = None,
    weights: ArrayLike | None = None,
) -> Classification:
    """Rudner (2001): the estimate is normal about the ability, and the cuts are in theta.

    `people` is a population, N(0, 1) by default, or examinees' abilities. `precision` is the items, whose
    information gives the standard errors, or the standard error of each examinee.
    """
    from scipy.special import ndtr  # slow to import

    edges, (theta, shares) = rising_cuts(cuts), _people(people, weights)
    known = ~np.isnan(theta)
    if isinstance(precision, Items):
        information = _interpolated(lambda at: total_information(precision, at), theta[known])
        se: Floats = 1 / np.sqrt(np.maximum(information, 1e-300))
    else:
        se = per_examinee(precision, len(theta), "standard errors")[known]
        if not (se > 0).all():
            raise InputError(
                "Each ability needs a positive standard error. Give NaN as the ability otherwise."
            )
    below = ndtr((edges[:, None] - theta[known]) / se)
    return _summarise(theta, shares, np.searchsorted(edges, theta[known], side="right"), below)


def lee_classification(
    items: Items,
    cuts: ArrayLike,
    people: Population | ArrayLike | None = None,
    weights: ArrayLike | None = None,
) -> Classification:
    """Lee (2010): the summed score has its exact distribution, and the cuts are summed scores.

    The true level is that of the true score. `people` is as in `rudner_classification`.
    """
    edges, (theta, shares), highest = rising_cuts(cuts), _people(people, weights), highest_score(items)
    if edges[0] <= 0 or edges[-1] > highest:
        raise InputError(f"The cuts are summed scores above 0 and up to {highest}, not {listed(edges)}.")
    known = theta[~np.isnan(theta)]
    under_cut = np.arange(highest + 1) < edges[:, None]
    below = _interpolated(lambda at: under_cut @ conditional_score_distribution(items, at), known)
    levels = np.searchsorted(edges, _interpolated(lambda at: true_score(items, at), known), side="right")
    return _summarise(theta, shares, levels, np.clip(below, 0, 1))


def _people(people: Population | ArrayLike | None, weights: ArrayLike | None) -> tuple[Floats, Floats]:
    """Abilities, and the shares of those that are not NaN."""
    people = Population() if people is None else people
    if isinstance(people, Population):
        if weights is not None:
            raise InputError("A population has its own weights. Give weights only with examinees' abilities.")
        theta = people.mean + people.sd * _STANDARD_GRID if people.nodes is None else people.nodes.copy()
        return theta, np.exp(people.log_weights(theta))
    theta = abilities(people).copy()
    given = np.ones(len(theta)) if weights is None else per_examinee(weights, len(theta), "weights")
    kept = given[~np.isnan(theta)]
    if np.isinf(theta).any() or not ((kept >= 0).all() and 0 < kept.sum() < np.inf):
        raise InputError("Give at least one ability, none infinite, with weights of 0 or more and not all 0.")
    return theta, kept / kept.sum()


def _interpolated(curve: Callable[[Floats], Floats], theta: Floats) -> Floats:
    """A smooth function of ability: exact at a few abilities, and through a spline at very many."""
    distinct, place = np.unique(theta, return_inverse=True)
    if len(distinct) <= MAX_POINTS:
        return curve(distinct)[..., place]
    from scipy.interpolate import CubicSpline  # slow to import

    nodes = np.sinh(np.linspace(np.arcsinh(distinct[0]), np.arcsinh(distinct[-1]), MAX_POINTS))
    return np.asarray(CubicSpline(nodes, curve(nodes), axis=-1)(distinct)[..., place])


def _summarise(theta: Floats, shares: Floats, true_levels: Ints, below: Floats) -> Classification:
    """From the chance (cuts, people) of being observed below each cut."""
    chances = np.diff(below, axis=0, prepend=0, append=1)
    weighted = chances * shares
    confusion = np.column_stack([np.bincount(true_levels, row, len(chances)) for row in weighted])
    conditional = np.full((2, len(theta)), np.nan)
    conditional[:, ~np.isnan(theta)] = chances[true_levels, np.arange(len(shares))], (chances**2).sum(axis=0)
    accuracy, consistency = frozen(conditional)
    by_level = np.bincount(true_levels, (weighted * chances).sum(axis=0), len(chances))
    return Classification(
        confusion=frozen(confusion.astype(float)),
        agreement=frozen(weighted @ chances.T),
        consistent_by_level=frozen(by_level.astype(float)),
        theta=frozen(theta),
        conditional_accuracy=accuracy,
        conditional_consistency=consistency,
    )
