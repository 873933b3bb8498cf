"""What every reader of exam files hands on to be judged."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal

import polars as pl

from irt_adapters.exams.layout import Layout
from irt_adapters.exams.raw import RawResponses
from irt_core.arrays import Ints

# Fewer records than this cannot show a habit of the file.
ENOUGH = 10
# So few faulty records never stop a run.
FEW = 3

# Stored and tallied by others, so these names do not change.
Rule = Literal[
    "malformed_row",
    "short_line",
    "shifted_line",
    "unknown_form",
    "unknown_response",
    "empty_id",
    "empty_group",
    "empty_item",
    "bad_weight",
    "not_an_examinee",
    "repeated_record",
    "conflicting_records",
]
STRAY = pl.Schema({"line": pl.UInt32, "id": pl.String, "reason": pl.String})


def faults(rows: Ints | pl.Series, rule: Rule, reason: str | pl.Series) -> pl.DataFrame:
    """Rows of `Records.people`, with the rule that they break and the reason in words."""
    return pl.DataFrame({"row": pl.Series(rows).cast(pl.UInt32)}).with_columns(
        rule=pl.lit(rule), reason=pl.lit(reason).cast(pl.String)
    )


def no_faults() -> pl.DataFrame:
    return pl.DataFrame(schema={"row": pl.UInt32, "rule": pl.String, "reason": pl.String})


@dataclass(frozen=True, eq=False)
class Records:
    # A row per examinee: line, and as text each of `layout.ROLES` the file has it.
    people: pl.DataFrame
    responses: RawResponses
    lines_read: int
    # Reads the file again, as frames of line and text.
    reread: Callable[[], Iterable[pl.DataFrame]]
    # What the reader has already found. A record's first fault is the one reported.
    faults: pl.DataFrame = field(default_factory=no_faults)
    # Rows of a table that do not split into its columns.
    stray: pl.DataFrame = field(default_factory=STRAY.to_frame)
    layout: Layout | None = None
    # In a long table, the line of each response.
    response_lines: Ints | None = None
    # Where one file holds several forms, each one's items in its own order.
    form_items: dict[str, tuple[str, ...]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def lines_each(self) -> int:
        return len(self.layout.extents) if self.layout else 1
