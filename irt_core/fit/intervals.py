"""Chi-squares over intervals of estimated ability: Yen's (1981) Q1, and BILOG's."""

import numpy as np

from irt_core.arrays import Floats, Ints
from irt_core.fit.bands import BILOG_EDGES, Bands
from irt_core.fit.evidence import Evidence
from irt_core.fit.numerics import chi_square_columns, ratio
from irt_core.fit.residuals import Residuals
from irt_core.fit.sparse_cells import LEAST_EXPECTED

_Q1_INTERVALS = 10


def yen_q1(evidence: Evidence, residuals: Residuals, n_parameters: Floats) -> dict[str, Floats]:
    """Pearson's statistic over tenths of each item's examinees, against their mean probabilities."""
    sizes = residuals.observed.sum(axis=2)
    middle = ratio(np.cumsum(sizes, axis=0) - sizes / 2, sizes.sum(axis=0), 0)
    tenth = (middle * _Q1_INTERVALS + 1e-9).astype(int).clip(0, _Q1_INTERVALS - 1)
    observed, expected, df = _merged(
        evidence,
        *(_pooled(cells, tenth, _Q1_INTERVALS) for cells in (residuals.observed, residuals.expected)),
    )
    statistic = ratio((observed - expected) ** 2, expected, 0).sum(axis=(0, 2))
    return chi_square_columns("q1", statistic, df - n_parameters, observed.sum(axis=(0, 2)))


def bilog_chi_square(evidence: Evidence, residuals: Residuals, bands: Bands) -> dict[str, Floats]:
    """The likelihood ratio against the curve at each interval's mean, losing no degrees of freedom."""
    interval, count = np.searchsorted(bands.bilog_edges, residuals.middles)[:, None], len(BILOG_EDGES) + 1
    observed = _pooled(residuals.observed, interval, count)
    sizes = observed.sum(axis=2)
    means = ratio(_pooled(residuals.theta, interval, count), sizes, 0).clip(*bands.edges[[0, -1]])
    expected = np.zeros_like(observed)
    for family in evidence.items.families:
        model, params, at = family.model, family.params, family.positions
        # Moving each item by its own mean ability lets one call at theta = 0 serve them all.
        moved = (params + model.shift(params) * means[:, at, None]).reshape(-1, params.shape[1])
        shares = model.probability(moved, np.zeros(1)).reshape(count, len(at), -1)
        expected[:, at, : model.n_categories] = shares * sizes[:, at, None]
    observed, expected, df = _merged(evidence, observed, expected)
    statistic = 2 * (observed * np.log(np.maximum(ratio(observed, expected, 1), 1e-300))).sum(axis=(0, 2))
    return chi_square_columns("bilog_chi2", statistic, df, observed.sum(axis=(0, 2)))


def _pooled(by_band: Floats, interval: Ints, count: int) -> Floats:
    """(intervals, items, ...) from (bands, items, ...), given each band's interval for each item."""
    pooled = np.zeros((count, *by_band.shape[1:]))
    np.add.at(pooled, (interval, np.arange(by_band.shape[1])), by_band)
    return pooled


def _merged(evidence: Evidence, observed: Floats, expected: Floats) -> tuple[Floats, Floats, Floats]:
    """Effective counts with every sparse interval joined to the next, and the free cells that remain."""
    cells = np.stack([observed, expected], axis=1) * evidence.efficiency(evidence.counted)
    n_categories = evidence.items.n_categories
    absent = np.arange(observed.shape[2]) >= n_categories[:, None]
    items, last = np.arange(len(absent)), np.zeros(len(absent), int)
    kept, merged, carried = np.zeros(len(absent)), np.zeros_like(cells), np.zeros_like(cells[0])
    for interval, own in enumerate(cells):
        carried += own
        full = ((carried[1] >= LEAST_EXPECTED) | absent).all(axis=1)
        merged[interval][:, full], carried[:, full], last[full] = carried[:, full], 0, interval
        kept += full
    merged[last, :, items] += np.swapaxes(carried, 0, 1)
    return merged[:, 0], merged[:, 1], kept * (n_categories - 1)
