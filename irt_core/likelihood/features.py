"""A block of examinees as a matrix, examinees by columns, in which the log-likelihood is linear.

Column 0 is the constant 1. The others indicate responses, or hold powers of continuous ones.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy import sparse

from irt_core.arrays import Floats, Ints
from irt_core.likelihood.workers import Workers


@dataclass(frozen=True, eq=False)
class DenseFeatures:
    matrix: NDArray[Any]

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape[0], self.matrix.shape[1]

    def ready(self, dtype: DTypeLike, workers: Workers) -> "DenseFeatures":
        """In the precision of the products to come, valid until this thread's next block."""
        matrix = workers.scratch("features", self.shape, dtype)
        np.copyto(matrix, self.matrix)
        return DenseFeatures(matrix)

    def sum_rows(self, table: Floats, out: Floats) -> Floats:
        """Each examinee's sum of the table (columns, Q) over their responses, as (Q, examinees)."""
        return np.matmul(table.T, self.matrix.T, out=out)

    def tally(self, mass: Floats) -> Floats:
        """The sum of mass (Q, examinees) over the examinees with each response, as (columns, Q)."""
        return np.asarray((mass @ self.matrix).T)

    def to_dense(self) -> NDArray[Any]:
        return self.matrix


@dataclass(frozen=True, eq=False)
class SparseFeatures:
    """Compressed rows of indicators. The constant is implied."""

    starts: Ints
    columns: Ints
    shape: tuple[int, int]

    def ready(self, dtype: DTypeLike, workers: Workers) -> "SparseFeatures":
        return self

    def sum_rows(self, table: Floats, out: Floats) -> Floats:
        sums = self._matrix(table.dtype) @ np.ascontiguousarray(table)
        np.add(sums.T, table[0][:, None], out=out)
        return out

    def tally(self, mass: Floats) -> Floats:
        counts: Floats = self._matrix(mass.dtype).T @ np.ascontiguousarray(mass.T)
        counts[0] = mass.sum(axis=1)
        return counts

    def to_dense(self) -> NDArray[Any]:
        matrix: NDArray[Any] = self._matrix(np.uint8).toarray()
        matrix[:, 0] = 1
        return matrix

    def _matrix(self, dtype: DTypeLike) -> sparse.csr_array:
        return sparse.csr_array(
            (np.ones(len(self.columns), dtype), self.columns, self.starts), shape=self.shape
        )


Features = DenseFeatures | SparseFeatures
