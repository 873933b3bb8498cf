"""Mantel-Haenszel and Mantel statistics and the standardised mean difference, from matched strata."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from irt_core.arrays import Bools, Floats
from irt_core.classical.moments import variance
from irt_core.classical.tables import Columns, ratio

# Holland and Thayer's factor from the log odds ratio to the ETS delta scale.
DELTA_PER_LOG_ODDS = -2.35


class Strata(NamedTuple):
    """One group's number of examinees, and sums of scores and of their squares, each (strata, items)."""

    size: Floats
    score: Floats
    square: Floats


class _Terms(NamedTuple):
    """What each item adds up over the strata that hold both groups."""

    reference: Floats
    focal: Floats
    # The focal group's points beyond expectation, and their variance if there is no DIF.
    excess: Floats
    excess_variance: Floats
    # The numerator and denominator of the odds ratio, and Robins, Breslow and Greenland's three sums.
    r: Floats
    s: Floats
    pr: Floats
    ps_qr: Floats
    qs: Floats
    difference: Floats
    difference_variance: Floats
    reference_score: Floats
    reference_square: Floats
    focal_score: Floats
    focal_square: Floats


def stratum_sums(reference: Strata, focal: Strata) -> Floats:
    """(terms, items). The sums of different forms add."""
    both = (reference.size > 0) & (focal.size > 0) & (reference.size + focal.size > 1)
    (m, a, aa), (n, c, cc) = ([values * both for values in group] for group in (reference, focal))
    per_examinee = ratio(1, m + n, 0)
    spread = variance((a + c) * per_examinee, (aa + cc) * per_examinee)
    excess, excess_variance = c - n * (a + c) * per_examinee, ratio(m * n * spread, m + n - 1, 0)
    b, d = np.maximum(m - a, 0), np.maximum(n - c, 0)
    r, s, p, q = a * d * per_examinee, b * c * per_examinee, (a + d) * per_examinee, (b + c) * per_examinee
    # A stratum's difference of means, times its focal examinees, is its excess times this.
    stretch = ratio(m + n, m, 0)
    odds = (r, s, p * r, p * s + q * r, q * s)
    terms = _Terms(
        m, n, excess, excess_variance, *odds, excess * stretch, excess_variance * stretch**2, a, aa, c, cc
    )
    return np.array([term.sum(axis=0) for term in terms])


@dataclass(frozen=True, eq=False)
class Contrast:
    """One focal group against the reference group, per item."""

    columns: Columns
    # The size that is classified (delta, or the effect size if polytomous), and its error.
    effect: Floats
    error: Floats

    @classmethod
    def of(cls, sums: Floats, dichotomous: Bools) -> "Contrast":
        t = _Terms(*sums)
        excess = np.abs(t.excess)
        corrected = np.where(dichotomous & (excess >= 0.5), excess - 0.5, excess)
        chi_square = ratio(corrected**2, t.excess_variance)
        with np.errstate(divide="ignore", invalid="ignore"):
            odds_ratio = np.where(dichotomous & (t.excess_variance > 0), t.r / t.s, np.nan)
            delta = DELTA_PER_LOG_ODDS * np.log(odds_ratio)
        log_variance = (ratio(t.pr, t.r**2) + ratio(t.ps_qr, t.r * t.s) + ratio(t.qs, t.s**2)) / 2
        se_delta = np.where(dichotomous, -DELTA_PER_LOG_ODDS * np.sqrt(log_variance), np.nan)
        within = t.reference_square - ratio(t.reference_score**2, t.reference)
        within += t.focal_square - ratio(t.focal_score**2, t.focal)
        sd = np.sqrt(ratio(np.maximum(within, 0), t.reference + t.focal - 2))
        smd, se_smd = ratio(t.difference, t.focal), ratio(np.sqrt(t.difference_variance), t.focal)
        columns = {
            "n_reference": t.reference,
            "n_focal": t.focal,
            "odds_ratio": odds_ratio,
            "delta": delta,
            "se_delta": se_delta,
            "smd": smd,
            "se_smd": se_smd,
            "effect_size": ratio(smd, sd),
            "chi_square": chi_square,
            "p": np.array([math.erfc(math.sqrt(value / 2)) for value in chi_square]),
        }
        # An infinite delta has no standard error, so Peto's one-step estimate is classified in its place.
        peto = -DELTA_PER_LOG_ODDS * ratio(1, t.excess_variance)
        kinds = [~dichotomous, np.isinf(delta)]
        effect = np.select(kinds, [columns["effect_size"], peto * t.excess], delta)
        return cls(
            columns,
            effect,
            np.select(kinds, [ratio(se_smd, sd), peto * np.sqrt(t.excess_variance)], se_delta),
        )
