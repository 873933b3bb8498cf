"""What every reader of exam files hands on to be judged."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import polars as pl

from irt_adapters.exams.layout import Layout
from irt_adapters.exams.raw import RawResponses
from irt_core.arrays import Ints


@dataclass(frozen=True, eq=False)
class Records:
    # A row per examinee: line, and as text id, group and weight where the file has them, and reason, which
    # is null unless the reader has already found the record faulty.
    people: pl.DataFrame
    responses: RawResponses
    # Lines that are no part of any examinee's record: line, reason.
    stray: pl.DataFrame
    lines_read: int
    # Reads the file again, as frames of line and text.
    reread: Callable[[], Iterable[pl.DataFrame]]
    layout: Layout | None = None
    # In a long table, the line of each response.
    response_lines: Ints | None = None
    notes: list[str] = field(default_factory=list)
