"""What the residuals still share: Yen's (1984) Q3 for pairs of items, and a second dimension."""

from collections.abc import Callable
from statistics import NormalDist

import numpy as np

from irt_core.arrays import Floats, Ints
from irt_core.fit.evidence import Evidence
from irt_core.fit.numerics import ratio, root
from irt_core.fit.pair_sums import PairSums, pair_statistics
from irt_core.fit.results import Dimensionality, ItemPairs, NotApplicable

_FEWEST_IN_PAIR = 30
# So many times the pairs wanted go on from a rough ranking to the exact one.
_SHORTLIST = 4
_FEWEST_ITEMS = 6
_LANCZOS_STEPS = 16


def worst_pairs(evidence: Evidence, sums: PairSums, count: int) -> ItemPairs:
    efficiency, n_items = evidence.efficiency(evidence.counted), len(evidence.items)
    # Bonferroni's bound: among half a million pairs of 150 examinees, chance alone gives a Q3 of 0.4.
    critical = -NormalDist().inv_cdf(0.05 / max(n_items * (n_items - 1) / 2, 1))

    def lower(n: Floats, q3: Floats, kurtosis: Floats | float) -> Floats:
        # The kurtosis discounts a correlation made by one examinee who missed two very easy items.
        return np.asarray(q3 - critical * np.sqrt(np.maximum(kurtosis, 1) / (n * efficiency)))

    def highest(n: Floats, q3: Floats, kurtosis: Floats | float, most: int = _SHORTLIST * count) -> Ints:
        bounds = lower(n, q3, kurtosis)
        known = np.flatnonzero(np.isfinite(bounds))
        if len(known) > most:
            known = known[np.argpartition(-bounds[known], most)[:most]]
        return known[np.argsort(-bounds[known], kind="stable")]

    first, second, totals, n_pairs = sums.pairs(_FEWEST_IN_PAIR / efficiency - 1e-3, highest)
    if not (order := highest(*pair_statistics(totals), count)).size:
        raise NotApplicable(f"No two items were answered by the same {_FEWEST_IN_PAIR} examinees.")
    (n, q3, kurtosis), names = pair_statistics(totals[:, order]), evidence.names
    mean = float(ratio(*(_over_pairs(sums, 0, np.ones(n_items)) + _over_pairs(sums, 1, np.ones(n_items)))))
    return ItemPairs(names[first[order]], names[second[order]], n, q3, lower(n, q3, kurtosis), n_pairs, mean)


def dimensionality(evidence: Evidence, sums: PairSums, seed: int) -> Dimensionality:
    """Judging the component on other examinees removes the part of it that is chance."""
    seen: Floats = (sums.squares.min(axis=0) > 0).astype(float)
    if seen.sum() < _FEWEST_ITEMS:
        raise NotApplicable(f"It takes {_FEWEST_ITEMS} items to tell two dimensions from one.")
    scales = ratio(seen, root(sums.squares), 0)

    def correlations(half: int, vector: Floats) -> Floats:
        return np.asarray(scales[half] * sums.products(half, scales[half] * vector))

    start = np.random.default_rng([seed, 4]).normal(size=len(seen)) * seen
    component = _leading_eigenvector(lambda vector: correlations(0, vector), start)
    component *= np.sign(component[np.abs(component).argmax()])
    eigenvalue = float(component @ correlations(1, component))
    every, signed = _over_pairs(sums, 1, seen), _over_pairs(sums, 1, np.sign(component) * seen)
    (alike, n_alike), (opposed, n_opposed) = (every + signed) / 2, (every - signed) / 2
    if min(n_alike, n_opposed) < _FEWEST_IN_PAIR:
        raise NotApplicable("Too few examinees answered items on both sides of the residual component.")
    return Dimensionality(
        item=np.array(evidence.calibration.items.names),
        loading=evidence.spread(np.where(seen, component * root(eigenvalue), np.nan)),
        eigenvalue=eigenvalue,
        separation=float(alike / n_alike - opposed / n_opposed),
        separation_se=float(np.sqrt((1 / n_alike + 1 / n_opposed) / evidence.efficiency(evidence.counted))),
    )


def _over_pairs(sums: PairSums, half: int, signs: Floats) -> Floats:
    """The signed sums, over pairs of different items, of standardised products and of examinees."""
    scaled = ratio(signs, sums.rms, 0)
    products = scaled @ sums.products(half, scaled) - scaled**2 @ sums.squares[half]
    overlaps = signs @ sums.overlaps(half, signs) - signs**2 @ sums.counts[half]
    return np.array([products / 2, overlaps / 2])


def _leading_eigenvector(times: Callable[[Floats], Floats], start: Floats) -> Floats:
    """By Lanczos's method, in which a component that stands out from the rest settles in a few steps."""
    basis, images = [start / np.linalg.norm(start)], []
    while True:
        images.append(times(basis[-1]))
        known, fresh = np.array(basis), images[-1]
        for _ in range(2):
            fresh = fresh - (known @ fresh) @ known
        if len(basis) == _LANCZOS_STEPS or np.linalg.norm(fresh) < 1e-6:
            return np.asarray(np.linalg.eigh(known @ np.array(images).T)[1][:, -1] @ known)
        basis.append(fresh / np.linalg.norm(fresh))
