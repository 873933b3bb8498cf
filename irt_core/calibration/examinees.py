"""The examinees' groups and weights, checked."""

from dataclasses import dataclass, replace

import numpy as np

from irt_core.arrays import Floats, Ints
from irt_core.calibration.options import Sample
from irt_core.errors import InputError, listed
from irt_core.groups import numbered_groups
from irt_core.responses import Responses


@dataclass(frozen=True, eq=False)
class Examinees:
    # The reference group comes first. `groups` is None where there is only one.
    group_names: tuple[str, ...]
    groups: Ints | None
    weights: Floats
    weight_kind: str | None
    # What the weights were divided by.
    weight_scale: float

    @classmethod
    def of(cls, sample: Sample, responses: Responses) -> "Examinees":
        size = responses.shape[0]
        names, groups = (("all",), None) if sample.groups is None else numbered_groups(sample.groups, size)
        if sample.reference is not None:
            if str(sample.reference) not in names:
                raise InputError(f"The reference group {sample.reference!r} is not among {listed(names)}.")
            order = np.argsort([name != str(sample.reference) for name in names], kind="stable")
            names, groups = (
                tuple(names[i] for i in order),
                None if groups is None else np.argsort(order)[groups],
            )
        if sample.weights is None:
            return cls(names, groups, np.ones(size), None, 1.0)
        weights = np.array(sample.weights, dtype=float)
        if weights.shape != (size,):
            raise InputError(f"There are {weights.size:,} weights for {size:,} examinees. Give one each.")
        if (faulty := np.flatnonzero(~((weights >= 0) & np.isfinite(weights)))).size or not weights.any():
            where = (
                f"Row {faulty[0] + 1} has the weight {weights[faulty[0]]}"
                if faulty.size
                else "Every weight is 0"
            )
            raise InputError(f"{where}. Weights must be numbers of 0 or more, and some must be positive.")
        kind = sample.weight_kind or (
            "frequency" if _counts_patterns(responses, groups, weights) else "sampling"
        )
        counted = weights[(weights > 0) & (responses.answered > 0)]
        scale = float(counted.mean()) if kind == "sampling" and len(counted) else 1.0
        return cls(names, groups, weights / scale, kind, scale)

    def take(self, rows: Ints) -> "Examinees":
        return replace(
            self, groups=None if self.groups is None else self.groups[rows], weights=self.weights[rows]
        )


def _counts_patterns(responses: Responses, groups: Ints | None, weights: Floats) -> bool:
    """Whether the rows are distinct patterns, so many that as people some would surely have been alike."""
    rows, items = responses.shape
    if (weights != np.floor(weights)).any() or items > 40:
        return False
    table = np.column_stack([responses.to_dense(), np.zeros(rows, int) if groups is None else groups])
    possible = np.prod([float(len(np.unique(column))) for column in table.T])
    return bool(rows**2 > 20 * possible and len(np.unique(table, axis=0)) == rows)
