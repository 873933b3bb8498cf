"""The variance that the items' own estimation error adds to a score, by the delta method."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from irt_core.arrays import Floats
from irt_core.covariance import ItemCovariance, parameter_labels
from irt_core.errors import InputError
from irt_core.items import Items
from irt_core.scoring.sitting import Sitting

# Up to this many parameters every direction is tried. Past it, this many random ones stand for them.
_DIRECTIONS = 300
# Past this many parameters, only the covariances within each item are used.
_JOINT = 3000
# In standard errors.
_NUDGE = 0.003


def item_error_variance(
    sitting: Sitting, estimate: Callable[[Sitting], Floats], theta: Floats, covariance: ItemCovariance
) -> Floats:
    """Everybody is scored again with the items nudged along each axis of their covariance."""
    items, variance = sitting.items, np.zeros_like(theta)
    for direction in _directions(items, covariance).T:
        nudged = estimate(replace(sitting, items=_nudged(items, _NUDGE * direction)))[0]
        variance += ((nudged - theta) / _NUDGE) ** 2
    return variance


def _directions(items: Items, covariance: ItemCovariance) -> Floats:
    """Columns whose outer products add up to the covariance matrix, exactly or on average."""
    labels = parameter_labels(items)
    matrix = covariance.among(labels)
    if not matrix.nnz:
        raise InputError("The covariances are for none of these items. Use those of the same calibration.")
    if len(labels) <= _DIRECTIONS:
        root = _square_root(matrix.toarray())
        return root[:, root.any(axis=0)]
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (len(labels), _DIRECTIONS)) / np.sqrt(_DIRECTIONS)
    if len(labels) <= _JOINT:
        return np.asarray(_square_root(matrix.toarray()) @ signs)
    parts, start = [], 0
    for family in items.families:
        shape = (len(family.params), len(family.model.columns))
        places = np.arange(start, start := start + shape[0] * shape[1]).reshape(shape)
        rows, columns = np.broadcast_arrays(places[:, :, None], places[:, None, :])
        blocks = matrix[rows.reshape(-1), columns.reshape(-1)].reshape(rows.shape)
        parts.append((_square_root(blocks) @ signs[places]).reshape(-1, _DIRECTIONS))
    return np.concatenate(parts)


def _square_root(matrices: Floats) -> Floats:
    variances, axes = np.linalg.eigh(matrices)
    real = variances > 1e-12 * variances.max(axis=-1, keepdims=True)
    return np.asarray(axes * np.sqrt(variances * real)[..., None, :])


def _nudged(items: Items, change: Floats) -> Items:
    """A change in the reported parameters, carried to the working ones to first order."""
    params, start = [], 0
    for family in items.families:
        size = len(family.model.columns)
        part = change[start : (start := start + len(family.params) * size)].reshape(-1, size, 1)
        # An asymptote at its bound cannot be moved through it.
        params.append(family.params + (family.working_by_columns() @ part)[..., 0].clip(-1, 1))
    return items.with_params(params)
