"""Where the fields of a fixed-width record lie."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from irt_core.items import item_names

MAX_COLUMNS = 100_000
MAX_LINES = 1_000
ROLES = ("id", "group", "weight", "form", "dif_group")


class Field(NamedTuple):
    # The line of the record and the first column, both counted from 0.
    line: int
    start: int
    width: int
    # Fortran's implied decimals: under F4.1, 125 is 12.5.
    decimals: int = 0

    @property
    def end(self) -> int:
        return self.start + self.width


@dataclass(frozen=True)
class Layout:
    responses: tuple[Field, ...]
    # For each line of a record, the last column that is read or knowingly skipped.
    extents: tuple[int, ...]
    id: Field | None = None
    group: Field | None = None
    weight: Field | None = None
    # None where the layout does not name its items.
    names: tuple[str, ...] | None = None
    # The field that holds each record's form code.
    form: Field | None = None
    dif_group: Field | None = None

    @property
    def item_names(self) -> tuple[str, ...]:
        return item_names(self.names, len(self.responses))

    @property
    def roles(self) -> dict[str, Field]:
        """The fields other than responses."""
        return {role: field for role in ROLES if (field := getattr(self, role))}

    def width(self, line: int) -> int:
        """The last column that is read on a line."""
        fields = (*self.roles.values(), *self.responses)
        return max((field.end for field in fields if field.line == line), default=0)

    def select(self, items: list[int]) -> "Layout":
        names = self.item_names
        return replace(
            self, responses=tuple(self.responses[j] for j in items), names=tuple(names[j] for j in items)
        )

    def ruler(self, text: str, line: int = 0) -> str:
        """A line under a column ruler, and under it what the layout reads in each column."""
        width = max(len(text), self.width(line))
        marks = [" "] * width
        for label, field in (*self.roles.items(), *(("response", field) for field in self.responses)):
            if field.line == line:
                marks[field.start : field.end] = label[0] * field.width
        tens = "".join(f"{column:>10}" for column in range(10, width + 1, 10))
        rows = (tens, ("1234567890" * (width // 10 + 1))[:width], text.replace("\t", ">"), "".join(marks))
        shown = [
            row[start : start + 100].rstrip() for start in range(0, min(width, 500), 100) for row in rows
        ]
        return "\n".join([*shown, "(i id, g group, w weight, f form, d DIF group, r response)"])
