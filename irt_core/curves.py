"""What a whole test does at each ability (Hambleton and Swaminathan, chapters 4 and 5).

Items that were set aside count for nothing. Summed scores are in the items' own categories, 0 to K - 1.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from irt_core.arrays import Floats
from irt_core.errors import InputError
from irt_core.items import Items, abilities
from irt_core.quadrature import Population, Quadrature

# Every item's curve has reached its asymptote this far out.
ABILITY_LIMIT = 1e4
# Blocks this small stay in cache, and a million abilities need no more memory than a few.
_CELLS_PER_BLOCK = 8000
_SEARCH_POINTS = 81
_TOLERANCE = 1e-11
# A generous bound on T'' / 2T', which is at most half the steepest slope.
_SHARPEST_BEND = 50
# Secant steps converge in about four. After this many, bisection takes over and cannot fail.
_SECANT_STEPS = 12


def total_information(items: Items, theta: ArrayLike) -> Floats:
    """The test information function."""
    return _summed(items.information, len(items), theta)


def relative_efficiency(items: Items, baseline: Items, theta: ArrayLike) -> Floats:
    """How many times as informative as `baseline` the test is."""
    return total_information(items, theta) / total_information(baseline, theta)


def true_score(items: Items, theta: ArrayLike) -> Floats:
    """The test characteristic curve: the expected summed score."""
    return _summed(items.expected_scores, len(items), theta)


def _summed(curves: Callable[[Floats], Floats], n_items: int, theta: ArrayLike) -> Floats:
    points, size = abilities(theta), max(_CELLS_PER_BLOCK // max(n_items, 1), 32)
    total = np.empty(len(points))
    for start in range(0, len(points), size):
        total[start : start + size] = curves(points[start : start + size]).sum(axis=0)
    return total


def domain_score(items: Items, theta: ArrayLike) -> Floats:
    """The true score as a share of the highest possible score."""
    return true_score(items, theta) / highest_score(items)


def highest_score(items: Items) -> int:
    return int((items.n_categories[items.usable] - 1).sum())


def true_score_range(items: Items) -> tuple[float, float]:
    """The limits of the true score at the two ends of the ability scale, such as the sum of the c."""
    lowest, highest = true_score(items, [-ABILITY_LIMIT, ABILITY_LIMIT])
    return float(lowest), float(highest)


def ability_at_true_score(items: Items, scores: ArrayLike, bounds: tuple[float, float]) -> Floats:
    """The inverse of the test characteristic curve, to 1e-10, and the bound for a score beyond its reach.

    Where the curve is not monotone, the search keeps to its greatest rise and takes the first ability
    there that attains the score, so a higher score never gets a lower ability. NaN gives NaN.
    """
    if not -np.inf < bounds[0] < bounds[1] < np.inf:
        raise InputError(f"The bounds must be finite and run upward, not {bounds}.")
    targets, place = np.unique(np.asarray(scores, dtype=float).reshape(-1), return_inverse=True)
    grid, curve = greatest_rise(items, bounds)
    theta = np.select([targets <= curve[0], targets >= curve.max()], bounds, np.nan)
    inside = (targets > curve[0]) & (targets < curve.max())
    above = np.searchsorted(np.maximum.accumulate(curve), targets[inside])
    ends = np.stack([above - 1, above])
    theta[inside] = _solve(items, targets[inside], grid[ends], curve[ends] - targets[inside])
    return theta[place]


def greatest_rise(items: Items, bounds: tuple[float, float]) -> tuple[Floats, Floats]:
    """Abilities and true scores along the stretch over which the curve gains most."""
    # Closer together in the middle, where the items are, however wide the bounds.
    low, high = np.arcsinh(np.divide(bounds, 3))
    grid = 3 * np.sinh(np.linspace(low, high, _SEARCH_POINTS))
    grid[[0, -1]] = bounds
    curve = true_score(items, grid)
    rise = curve - np.minimum.accumulate(curve)
    if rise.max() <= 0:
        raise InputError("The expected score never rises with ability. Check the signs of the slopes.")
    # Where the curve has levelled off to within rounding, the stretch runs on to the bound.
    level = 1e-12 * rise.max()
    top = np.flatnonzero(rise >= rise.max() - level)[-1]
    bottom = np.flatnonzero(curve <= curve[:top].min() + level)[0]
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
        # A secant step errs by the product of the last two steps and the curve's bend.
        shrinkage = np.where(trusted, np.minimum(_SHARPEST_BEND * np.abs(last - before), 1), 1)
        open_ = np.abs(guess - last) * shrinkage > _TOLERANCE
        active, before, last, missed_before = active[open_], last[open_], guess[open_], missed[open_]
        missed = true_score(items, last) - targets[active]
        low, high = np.where(missed < 0, last, low[open_]), np.where(missed < 0, high[open_], last)
        steps += 1
    return roots


def conditional_score_distribution(items: Items, theta: ArrayLike) -> Floats:
    """P(summed score | theta), (scores, abilities), by the recursion of Lord and Wingersky (1984)."""
    points = abilities(theta)
    return add_items(np.ones((1, len(points))), category_probabilities(items, points))


def category_probabilities(items: Items, theta: Floats) -> list[Floats]:
    """A table (its own categories, abilities) for each item, family by family."""
    return [table for family in items.families for table in family.model.probability(family.params, theta)]


def add_items(distribution: Floats, tables: Iterable[Floats]) -> Floats:
    """A conditional score distribution (scores, abilities) after more items, given their probabilities."""
    for table in tables:
        longer = np.zeros((len(distribution) + len(table) - 1, distribution.shape[1]))
        np.multiply(distribution, table[0], out=longer[: len(distribution)])
        for score in range(1, len(table)):
            longer[score : score + len(distribution)] += distribution * table[score]
        distribution = longer
    return distribution


def leaving_each_out(outside: Floats, tables: Sequence[Floats]) -> Iterator[Floats]:
    """For each item in turn, the score distribution of all others. Halving takes n log n steps, not n^2."""
    if len(tables) == 1:
        yield outside
        return
    first, second = tables[: len(tables) // 2], tables[len(tables) // 2 :]
    yield from leaving_each_out(add_items(outside, second), first)
    yield from leaving_each_out(add_items(outside, first), second)


def score_distribution(
    items: Items, population: Population | None = None, quadrature: Quadrature | None = None
) -> Floats:
    """The predicted share of a population, N(0, 1) by default, at each summed score."""
    population = population or Population()
    if quadrature is None and population.nodes is None:
        quadrature = grid_for(items, population)
    return marginal_score_distribution(items, *population.discretise(quadrature))


def marginal_score_distribution(items: Items, theta: Floats, weights: Floats) -> Floats:
    """The weighted sum of the conditional score distributions."""
    # Two half tests, run side by side and then joined, take half the steps and half the arithmetic.
    both: Floats = np.ones((1, 2 * len(theta)))
    unpaired: list[Floats] = []
    for family in items.families:
        tables, half = family.model.probability(family.params, theta), len(family.params) // 2
        both = add_items(both, np.concatenate([tables[:half], tables[half : 2 * half]], axis=2))
        unpaired.extend(tables[2 * half :])
    first, second = add_items(both[:, : len(theta)], unpaired), both[:, len(theta) :]
    totals = np.add.outer(np.arange(len(first)), np.arange(len(second)))
    # Not `@`: on a busy machine, waking BLAS threads for so small a product costs ten times the rest.
    joint = np.einsum("iq,jq->ij", first * weights, second)
    return np.asarray(np.bincount(totals.ravel(), joint.ravel()), dtype=float)


def grid_for(items: Items, population: Population) -> Quadrature:
    """The default grid, refined and widened until it suits someone who answers all these items."""
    information = total_information(items, population.discretise()[0]).max()
    return Quadrature().suited_to(population, information)
