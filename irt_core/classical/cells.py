"""Sums over the cells of a response table, dense or sparse, a run of examinees at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from irt_core.arrays import Floats, Ints
from irt_core.errors import InputError
from irt_core.responses import CREDITED_OMIT, MAX_CATEGORIES, Responses, SparseResponses

# These are positive because a sparse table drops negative codes, which mean not presented.
# INVALID is an answer with no valid option, such as a double mark.
INVALID, NOT_REACHED, OMITTED = CREDITED_OMIT - 2, CREDITED_OMIT - 1, CREDITED_OMIT

# Tallies have a slot for each code: these four, then options or scores 0, 1, 2, ...
ABSENT_SLOT, INVALID_SLOT, NOT_REACHED_SLOT, OMITTED_SLOT, FIRST_OPTION = range(5)

_RUN = 1 << 17

Rows = Ints | slice


@dataclass(frozen=True, eq=False)
class Cells:
    responses: Responses
    slots: int

    @classmethod
    def of(cls, responses: Responses) -> "Cells":
        flat = responses.scores.reshape(-1)
        runs = (flat[start : start + _RUN] for start in range(0, len(flat), _RUN))
        highest = max((int(_slots(run).max()) for run in runs), default=0) - FIRST_OPTION
        if highest >= MAX_CATEGORIES:
            raise InputError(
                f"The response {highest} is too high: options and scores run from 0 to {MAX_CATEGORIES - 1}. "
                "Mark missing answers with OMITTED, NOT_REACHED, INVALID or -1 (not presented)."
            )
        return cls(responses, FIRST_OPTION + max(highest, 1) + 1)

    def row_sums(self, values: Floats) -> Floats:
        """For each examinee, the sum over cells of `values`, which is (items, slots)."""
        sums = np.empty(self.responses.shape[0])
        for run, indicators in self._indicators(None, 1, None):
            sums[run] = indicators.T @ values.reshape(-1)
        return sums

    def tally(
        self,
        features: Callable[[Rows], Floats],
        strata: Ints | None = None,
        n_strata: int = 1,
        rows: Ints | None = None,
    ) -> Floats:
        """(strata, items, slots, ...): sums of the examinees' features, over `rows` or else everyone."""
        trailing = features(slice(0)).shape[1:]
        sums = np.zeros((n_strata * self.responses.shape[1] * self.slots, *trailing))
        for run, indicators in self._indicators(strata, n_strata, rows):
            sums += indicators @ features(run)
        table = sums.reshape(n_strata, -1, self.slots, *trailing)
        # Only a full table has such cells, and both forms must give the same tally.
        table[:, :, ABSENT_SLOT] = 0
        return table

    def _indicators(
        self, strata: Ints | None, n_strata: int, rows: Ints | None
    ) -> Iterator[tuple[Rows, sparse.csc_array]]:
        """A column per examinee, with a 1 at the stratum, item and slot of each response."""
        examinees, items = self.responses.shape
        width = items * self.slots
        if n_strata * width >= 2**31:
            raise InputError(f"{n_strata:,} parts of {items:,} items are too many. Check fewer at a time.")
        # A run shorter than the tally would spend its time on adding up zeros.
        step = max(1, max(_RUN, n_strata * width) * examinees // max(self.responses.scores.size, 1))
        offsets, ones = np.arange(items, dtype=np.int32) * self.slots, np.ones(0)
        for start in range(0, examinees if rows is None else len(rows), step):
            run = slice(start, start + step) if rows is None else rows[start : start + step]
            part = self.responses.take(run)
            bases = None if strata is None or n_strata == 1 else strata[run].astype(np.int32) * width
            if isinstance(part, SparseResponses):
                places, starts = part.items * self.slots + _slots(part.scores), part.starts
                if bases is not None:
                    places += np.repeat(bases, part.answered)
            else:
                places = offsets + _slots(part.scores)
                starts = np.arange(part.shape[0] + 1, dtype=np.int32) * items
                if bases is not None:
                    places += bases[:, None]
            if len(ones) != places.size:
                ones = np.ones(places.size)
            shape = (n_strata * width, part.shape[0])
            yield run, sparse.csc_array((ones, places.reshape(-1), starts), shape=shape)


def _slots(codes: Ints) -> Ints:
    # Adding 4 modulo 128 carries the three highest codes round to slots 1 to 3.
    slots: Ints = codes.view(np.uint8) + np.uint8(FIRST_OPTION)
    slots &= 127
    slots *= (codes >= 0).view(np.uint8)
    return slots
