"""Responses as a full table of examinees by items."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from irt_core.arrays import Bools, Floats, Ints
from irt_core.responses.codes import CREDITED_OMIT
from irt_core.responses.sparse import SparseResponses

_CHUNK = 1 << 20


@dataclass(frozen=True, eq=False)
class ResponseMatrix:
    """int8 scores, negative for not presented. Its methods mirror those of `SparseResponses`."""

    scores: Ints

    @property
    def shape(self) -> tuple[int, int]:
        return self.scores.shape[0], self.scores.shape[1]

    @cached_property
    def complete(self) -> bool:
        return bool(self.scores.min(initial=0) >= 0)

    @cached_property
    def answered(self) -> Ints:
        if self.complete:
            return np.full(self.shape[0], self.shape[1])
        return np.concatenate([_row_sums(part >= 0) for part in self._parts()])

    def take(self, rows: Ints | slice) -> "ResponseMatrix":
        return ResponseMatrix(
            self.scores[rows] if isinstance(rows, slice) else self.scores.take(rows, axis=0)
        )

    def select(self, items: Ints) -> "ResponseMatrix":
        return ResponseMatrix(self.scores.take(items, axis=1))

    def to_sparse(self) -> SparseResponses:
        items, scores = [], []
        for part in self._parts():
            cells = np.flatnonzero(part >= 0).astype(np.int32)
            # Floor division by one number is vectorised, and the remainder is not.
            items.append(cells - cells // self.shape[1] * self.shape[1])
            scores.append(part.reshape(-1).take(cells))
        starts = np.concatenate([[0], np.cumsum(self.answered)])
        starts = starts.astype(np.int32) if starts[-1] < 2**31 else starts
        return SparseResponses(starts, np.concatenate(items), np.concatenate(scores), self.shape[1])

    def to_dense(self, items: Ints | None = None) -> Ints:
        return self.scores if items is None or len(items) == self.shape[1] else self.select(items).scores

    def presented(self) -> Ints:
        if self.complete:
            return np.full(self.shape[1], self.shape[0])
        return np.asarray(np.sum([_column_sums(part >= 0) for part in self._parts()], axis=0))

    def code_counts(self) -> Ints:
        remaining = self.presented()
        omits = self._count(CREDITED_OMIT) if self.highest() == CREDITED_OMIT else np.zeros_like(remaining)
        remaining = remaining - omits
        counts: list[Ints] = []
        while remaining.any() or not counts:
            counts.append(remaining if len(counts) == self.highest() else self._count(len(counts)))
            remaining = remaining - counts[-1]
        return np.column_stack([*counts, omits])

    def highest(self) -> int:
        return self._highest

    def recode_omits(self, codes: Ints) -> "ResponseMatrix":
        return ResponseMatrix(np.where(self.scores == CREDITED_OMIT, codes.astype(np.int8), self.scores))

    def pattern_keys(self, item_keys: Floats) -> Floats:
        if self.complete:
            return np.full(self.shape[0], item_keys.sum())
        return np.concatenate([(part >= 0) @ item_keys for part in self._parts()])

    def totals(self) -> Ints:
        return np.concatenate([_row_sums(p if self.complete else p * (p > 0)) for p in self._parts()])

    @cached_property
    def _highest(self) -> int:
        return int(self.scores.max(initial=-1))

    def _count(self, score: int) -> Ints:
        return np.asarray(np.sum([_column_sums(part == score) for part in self._parts()], axis=0))

    def _parts(self) -> list[Ints]:
        """Runs of rows that stay in cache and whose column counts fit in 16 bits."""
        step = min(max(1, _CHUNK // max(self.shape[1], 1)), 2**15)
        return [self.scores[start : start + step] for start in range(0, max(self.shape[0], 1), step)]


def _row_sums(table: Ints | Bools) -> Ints:
    # einsum is several times faster than sum on short rows, but adds in the type that it is given.
    wide = np.int16 if table.shape[1] * int(table.max(initial=0)) < 2**15 else np.int32
    return np.asarray(np.einsum("ij->i", table.astype(wide)), dtype=np.int32)


def _column_sums(table: Bools) -> Ints:
    return np.asarray(np.einsum("ij->j", table.astype(np.uint16)), dtype=np.int64)
