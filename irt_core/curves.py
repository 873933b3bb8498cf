"""What a whole test does at each ability (Hambleton and Swaminathan, chapters 4 and 5).

Items that were set aside count for nothing. Summed scores are in the items' own categories, 0 to K - 1.
"""

import numpy as np
from numpy.typing import ArrayLike

from irt_core.arrays import Floats
from irt_core.items import Items, abilities
from irt_core.quadrature import Population, Quadrature

_ABILITY_LIMIT = 1e4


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
