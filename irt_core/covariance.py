"""The sampling covariance of item parameter estimates."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from irt_core.arrays import Floats
from irt_core.errors import InputError
from irt_core.items import Items


@dataclass(frozen=True, eq=False)
class ItemCovariance:
    """Covariances of the columns that define the items (a, b, c, b1, ...), with D = 1.

    `labels` holds an (item, column) pair for each row of `matrix`. A parameter that is not listed is
    taken as known. The matrix is sparse, as it is block-diagonal where only items' own covariances are known.
    """

    labels: tuple[tuple[str, str], ...]
    matrix: sparse.csr_array = field(repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "matrix", sparse.csr_array(self.matrix))
        if self.matrix.shape != (len(self.labels),) * 2:
            raise InputError(
                f"A covariance matrix of shape {self.matrix.shape} has {len(self.labels)} labels."
            )

    def among(self, labels: Sequence[tuple[str, str]]) -> sparse.csr_array:
        """The matrix for other labels, in their order, with zeros for those not listed."""
        place = {label: row for row, label in enumerate(self.labels)}
        found = np.array(
            [(row, place[label]) for row, label in enumerate(labels) if label in place], dtype=int
        )
        rows, sources = found.reshape(-1, 2).T
        pick = sparse.csr_array((np.ones(len(rows)), (rows, sources)), shape=(len(labels), len(self.labels)))
        return self.matrix[sources][:, sources] if len(rows) == len(labels) else pick @ self.matrix @ pick.T

    def of_item(self, item: str) -> Floats:
        """The covariance matrix of one item's parameters, in the order of `labels`."""
        return np.asarray(self.among([label for label in self.labels if label[0] == item]).toarray())


def parameter_labels(items: Items) -> list[tuple[str, str]]:
    """The defining parameters family by family, in the order of their flattened arrays."""
    return [
        (items.names[position], column)
        for family in items.families
        for position in family.positions
        for column in family.model.columns
    ]
