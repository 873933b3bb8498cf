"""The merging of sparse cells in an item's table of summed scores by categories.

A table is (2, rows, categories): observed, then expected. The rules follow Orlando and Thissen (2000) and
Kang and Chen (2008), with the details that they leave open settled as in mirt.
"""

import math

import numpy as np

from irt_core.arrays import Floats

LEAST_EXPECTED = 1.0
# A row of one examinee, allowing for rounding in weights.
_LONE = 1 + 1e-9
# A last column must hold an expected response for this share of the rows; any column must occur in this.
_FILLED_ROWS, _PRESENT_ROWS = 0.1, 0.05


def merged_table(table: Floats) -> Floats:
    """From a row for every summed score. A cell that was merged away expects 0."""
    edge = table.shape[2] - 1
    # The extreme totals settle the response, and those next to them rule out some categories.
    table = table[:, 1:-1]
    if table.shape[1] < 2 * edge:
        return table[:, :0]
    table = np.add.reduceat(table, [0, *range(edge, table.shape[1] - edge + 1)], axis=1)
    table = table[:, table[0].any(axis=1)]
    if not table.shape[1]:
        return table
    table = _without_lone_examinees(table)
    if edge > 1:
        table = _without_thin_columns(_without_sparse_categories(table))
    return _without_sparse_rows(table)


def _without_lone_examinees(table: Floats) -> Floats:
    starts, carried = [0], 0.0
    for row, size in enumerate(table[0].sum(axis=1).tolist()):
        carried += size
        if carried > _LONE:
            starts.append(row + 1)
            carried = 0.0
    return np.add.reduceat(table, starts[:-1] or [0], axis=1)


def _without_sparse_categories(table: Floats) -> Floats:
    """In each row the rarest category joins its rarer neighbour, and those left close up."""
    for row in np.flatnonzero((table[1] < LEAST_EXPECTED).any(axis=1)):
        observed, expected = table[:, row].tolist()
        while len(expected) > 2 and min(expected) < LEAST_EXPECTED:
            rarest = expected.index(min(expected))
            neighbour = _smaller_neighbour(expected, rarest)
            for counts in (observed, expected):
                counts[neighbour] += counts[rarest]
                del counts[rarest]
        table[:, row] = 0
        table[:, row, : len(expected)] = observed, expected
    return table


def _without_thin_columns(table: Floats) -> Floats:
    _, rows, width = table.shape
    while width > 2 and table[1, :, width - 1 :].sum() < LEAST_EXPECTED * math.ceil(_FILLED_ROWS * rows):
        width -= 1
    while width > 2 and table[1, :, width - 1 :].any(axis=1).mean() < _PRESENT_ROWS:
        width -= 1
    return np.add.reduceat(table, np.arange(width), axis=2)


def _without_sparse_rows(table: Floats) -> Floats:
    """From the lowest score up, a row with a sparse cell joins its smaller neighbour."""
    observed, expected = table.tolist()
    sizes, row = table[0].sum(axis=1).tolist(), 0
    while row < len(sizes) > 1:
        if min(filter(None, expected[row])) >= LEAST_EXPECTED:
            row += 1
            continue
        neighbour = _smaller_neighbour(sizes, row)
        for counts in (observed, expected):
            counts[neighbour] = [a + b for a, b in zip(counts[neighbour], counts[row], strict=True)]
            del counts[row]
        sizes[neighbour] += sizes[row]
        del sizes[row]
        row = min(row, neighbour)
    return np.array([observed, expected])


def _smaller_neighbour(values: list[float], place: int) -> int:
    if place == 0:
        return 1
    return place - 1 if place == len(values) - 1 or values[place - 1] <= values[place + 1] else place + 1
