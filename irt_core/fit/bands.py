"""Examinees in narrow bands of estimated ability.

Within a band, any function of an item and theta is a polynomial through its values at a few knots, to
about six digits. A sum over responses at each examinee's own theta is then a product of the features
with a small table, as in the E-step, and no curve is evaluated per response.
"""

from dataclasses import dataclass

import numpy as np

from irt_core.arrays import Floats
from irt_core.fit.evidence import Evidence
from irt_core.fit.numerics import mean_and_variance
from irt_core.likelihood.design import Block, Design

N_KNOTS = 6
_KNOTS = np.cos(np.pi * (np.arange(N_KNOTS) + 0.5) / N_KNOTS)
_LAGRANGE = np.linalg.inv(np.vander(_KNOTS, increasing=True)).T
# A band spans at most so many logits of the steepest item, unless that takes too many bands.
_LOGITS, _MOST_BANDS = 1.5, 400
# Bands end at these quantiles, from which each item's tenths are put together.
_QUANTILES = np.arange(1, 20) / 20
# BILOG's nine intervals, in standard deviations of the estimates. The outer two are open.
BILOG_EDGES = np.linspace(-2, 2, 10)[1:-1]


@dataclass(frozen=True, eq=False)
class Bands:
    theta: Floats
    edges: Floats
    # The edges of BILOG's intervals, which are among the bands'.
    bilog_edges: Floats
    # Its groups are the bands.
    design: Design

    @classmethod
    def of(cls, evidence: Evidence, theta: Floats) -> "Bands":
        rows, counted = evidence.sitting.rows, evidence.counted
        low, high = np.nanmin(theta) - 1e-3, np.nanmax(theta) + 1e-3
        steepest = np.ptp(evidence.theta_slopes(np.linspace(low, high, 25)), axis=1).max()
        even = np.linspace(low, high, min(int((high - low) * steepest / _LOGITS), _MOST_BANDS) + 2)
        estimates, weights = theta[counted], evidence.weights[counted]
        mean, variance = mean_and_variance(estimates, weights)
        bilog_edges = mean + np.sqrt(variance) * BILOG_EDGES
        unequal = weights if evidence.examinees.weight_kind else None
        quantiles = np.quantile(estimates, _QUANTILES, weights=unequal, method="inverted_cdf")
        # The nudge keeps together the examinees whose estimates differ only by rounding.
        edges = np.unique(np.concatenate([even, bilog_edges, quantiles + 1e-9]).clip(low, high))
        band = np.zeros(len(theta), np.int16)
        band[rows] = np.searchsorted(edges, theta[rows]) - 1
        return cls(theta, edges, bilog_edges, Design.of(evidence.sitting.coded, rows, band, len(edges) - 1))

    def blocks(self) -> list[list[Block]]:
        """The blocks of each band that has examinees, upward."""
        by_band: dict[int, list[Block]] = {}
        for block in self.design.blocks(2048):
            by_band.setdefault(block.cohort.group, []).append(block)
        return list(by_band.values())

    def knots(self, band: int) -> Floats:
        low, high = self.edges[band : band + 2]
        return np.asarray(low + (high - low) * (_KNOTS + 1) / 2)

    def basis(self, block: Block) -> Floats:
        """(knots, examinees): the weight of each knot's value in the value at the examinee's theta."""
        low, high = self.edges[block.cohort.group : block.cohort.group + 2]
        place = 2 * (self.theta[block.rows] - low) / (high - low) - 1
        powers = np.ones((N_KNOTS, len(place)))
        for degree in range(1, N_KNOTS):
            np.multiply(powers[degree - 1], place, out=powers[degree])
        return np.asarray(_LAGRANGE @ powers)
