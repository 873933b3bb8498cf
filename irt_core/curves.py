"""What a whole test does at each ability (Hambleton and Swaminathan, chapters 4 and 5).

Items that were set aside count for nothing. Summed scores are in the items' own categories, 0 to K - 1.
"""

import numpy as np
from numpy.typing import ArrayLike

from irt_core.arrays import Floats
from irt_core.errors import InputError
from irt_core.items import Items, abilities
from irt_core.quadrature import Population, Quadrature

_ABILITY_LIMIT = 1e4
_SEARCH_POINTS = 81
_TOLERANCE = 1e-11
# Secant steps converge in about four. After this many, bisection takes over and cannot fail.
_SECANT_STEPS = 12


def total_information(items: Items, theta: ArrayLike) -> Floats:
    """The test information function."""
    return np.asarray(items.information(theta).sum(axis=0))


def relative_efficiency(items: Items, baseline: Items, theta: ArrayLike) -> Floats:
    """How many times as informative as `baseline` the test is."""
    return total_information(items, theta) / total_information(baseline, theta)


def true_score(items: Items, theta: ArrayLike) -> Floats:
    """The test characteristic curve: the expected summed score."""
    return np.asarray(items.expected_scores(theta).sum(axis=0))


def domain_score(items: Items, theta: ArrayLike) -> Floats:
    """The true score as a share of the highest possible score."""
    return true_score(items, theta) / highest_score(items)


def highest_score(items: Items) -> int:
    return int((items.n_categories[items.usable] - 1).sum())


def true_score_range(items: Items) -> tuple[float, float]:
    """The limits of the true score at the two ends of the ability scale, such as the sum of the c."""
    lowest, highest = true_score(items, [-_ABILITY_LIMIT, _ABILITY_LIMIT])
    return float(lowest), float(highest)


def ability_at_true_score(items: Items, scores: ArrayLike, bounds: tuple[float, float]) -> Floats:
    """The inverse of the test characteristic curve, to 1e-10, and the bound for a score beyond its reach.

    Where the curve is not monotone, the search keeps to its greatest rise and takes the first ability
    there that attains the score, so a higher score never gets a lower ability. NaN gives NaN.
    """
    if not -np.inf < bounds[0] < bounds[1] < np.inf:
        raise InputError(f"The bounds must be finite and run upward, not {bounds}.")
    targets, place = np.unique(np.asarray(scores, dtype=float).reshape(-1), return_inverse=True)
    grid, curve = _greatest_rise(items, bounds)
    theta = np.select([targets <= curve[0], targets >= curve.max()], bounds, np.nan)
    inside = (targets > curve[0]) & (targets < curve.max())
    above = np.searchsorted(np.maximum.accumulate(curve), targets[inside])
    ends = np.stack([above - 1, above])
    theta[inside] = _solve(items, targets[inside], grid[ends], curve[ends] - targets[inside])
    return theta[place]


def _greatest_rise(items: Items, bounds: tuple[float, float]) -> tuple[Floats, Floats]:
    """Abilities and true scores along the stretch over which the curve gains most."""
    # Closer together in the middle, where the items are, however wide the bounds.
    grid = 3 * np.sinh(np.linspace(*np.arcsinh(np.divide(bounds, 3)), _SEARCH_POINTS))
    grid[[0, -1]] = bounds
    curve = true_score(items, grid)
    top = int(np.argmax(curve - np.minimum.accumulate(curve)))
    if top == 0:
        raise InputError("The expected score never rises with ability. Check the signs of the slopes.")
    bottom = int(np.argmin(curve[:top]))
    return grid[bottom : top + 1], curve[bottom : top + 1]


def _solve(items: Items, targets: Floats, bracket: Floats, misses: Floats) -> Floats:
    """The secant method, kept inside brackets (2, targets) at whose ends the curve misses by `misses`."""
    roots, active = np.empty(len(targets)), np.arange(len(targets))
    (low, high), (before, last), (missed_before, missed) = bracket, bracket, misses
    steps = 0
    while len(active):
        with np.errstate(divide="ignore", invalid="ignore"):
            guess = last - missed * (last - before) / (missed - missed_before)
        trusted = (guess >= low) & (guess <= high) & (steps < _SECANT_STEPS)
        roots[active] = guess = np.where(trusted, guess, (low + high) / 2)
        open_ = np.abs(guess - last) > _TOLERANCE
        active, before, last, missed_before = active[open_], last[open_], guess[open_], missed[open_]
        missed = true_score(items, last) - targets[active]
        low, high = np.where(missed < 0, last, low[open_]), np.where(missed < 0, high[open_], last)
        steps += 1
    return roots


def conditional_score_distribution(items: Items, theta: ArrayLike) -> Floats:
    """P(summed score | theta), (scores, abilities), by the recursion of Lord and Wingersky (1984)."""
    points = abilities(theta)
    distribution = np.ones((1, len(points)))
    for probabilities, categories in zip(items.probabilities(points), items.n_categories, strict=True):
        if categories:
            longer = np.zeros((len(distribution) + categories - 1, len(points)))
            for score in range(categories):
                longer[score : score + len(distribution)] += distribution * probabilities[score]
            distribution = longer
    return distribution


def score_distribution(
    items: Items, population: Population | None = None, quadrature: Quadrature | None = None
) -> Floats:
    """The predicted share of a population, N(0, 1) by default, at each summed score."""
    population = population or Population()
    if quadrature is None and population.nodes is None:
        quadrature = grid_for(items, population)
    nodes, weights = population.discretise(quadrature)
    return conditional_score_distribution(items, nodes) @ weights


def grid_for(items: Items, population: Population) -> Quadrature:
    """The default grid, refined and widened until it suits someone who answers all these items."""
    information = total_information(items, population.discretise()[0]).max()
    return Quadrature().suited_to(population, information)
