"""Observed against fitted item curves, from the expected counts (items, categories, Q)."""

import numpy as np

from irt_core.arrays import Floats
from irt_core.fit.evidence import Evidence
from irt_core.fit.numerics import LEAST_VARIANCE, mean_and_variance, ratio, root, score_deviations
from irt_core.fit.results import ObservedPoints

# The plotted intervals are about so many standard deviations wide; the outermost are open.
_PLOT_WIDTH, _PLOT_EDGES = 0.4, 15
# A point that rests on fewer responses is noise.
_FEWEST_PLOTTED = 5


def curve_fit(evidence: Evidence, counts: Floats) -> dict[str, Floats]:
    """RMSD, the mean deviation and BILOG's root-mean-square standardised posterior residual."""
    probabilities, n_categories = evidence.probabilities, evidence.items.n_categories
    at_node = counts.sum(axis=1)
    n = at_node.sum(axis=1)
    gaps = ratio(counts, at_node[:, None], 0) - probabilities
    deviations = score_deviations(probabilities)
    residuals = (counts * deviations).sum(axis=1)
    squared = ratio(residuals**2, (counts * (deviations**2 + LEAST_VARIANCE)).sum(axis=1), 0)
    return {
        "n": n,
        "rmsd": root(ratio((at_node * (gaps**2).sum(axis=1)).sum(axis=1), n * n_categories)),
        "mean_deviation": ratio(residuals.sum(axis=1), n * (n_categories - 1)),
        "posterior_residual": root(
            evidence.efficiency(evidence.counted) * ratio((at_node * squared).sum(axis=1), n)
        ),
    }


def observed_points(evidence: Evidence, counts: Floats) -> ObservedPoints:
    """Unlike proportions by estimated ability, these lie on the curve when the model is true."""
    nodes, at_node = evidence.nodes, counts.sum(axis=1)
    mean, variance = mean_and_variance(nodes, at_node.sum(axis=0))
    # Whole numbers of nodes, so that neighbouring points rest on equal stretches of the scale.
    step = evidence.calibration.quadrature.step
    width = step * max(round(_PLOT_WIDTH * variance**0.5 / step), 1)
    centre = nodes[np.abs(nodes - mean).argmin()] + step / 2
    edges = centre + width * (np.arange(_PLOT_EDGES) - _PLOT_EDGES // 2)
    member = np.searchsorted(edges, nodes)[:, None] == np.arange(len(edges) + 1)
    n, theta = at_node @ member, (at_node * nodes) @ member
    observed, expected = counts @ member, (at_node[:, None] * evidence.probabilities) @ member
    exists = np.arange(counts.shape[1]) < evidence.items.n_categories[:, None]
    item, category, interval = cell = np.nonzero(exists[:, :, None] & (n >= _FEWEST_PLOTTED)[:, None])
    size = n[item, interval]
    return ObservedPoints(
        evidence.names[item],
        category,
        theta[item, interval] / size,
        size,
        observed[cell] / size,
        expected[cell] / size,
    )
