"""The TOML file that describes a fixed-width record in words."""

import tomllib
from itertools import pairwise
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic import Field as Limits

from irt_adapters.exams.layout import MAX_COLUMNS, MAX_LINES, Field, Layout
from irt_adapters.tables.text import line_blocks
from irt_core import InputError
from irt_core.items import item_names

_Count = Annotated[int, Limits(ge=1, le=MAX_COLUMNS)]


class _Columns(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    start: _Count
    width: _Count = 1
    line: Annotated[int, Limits(ge=1, le=MAX_LINES)] = 1

    def field(self, index: int = 0) -> Field:
        return Field(self.line - 1, self.start - 1 + index * self.width, self.width)


class _Responses(_Columns):
    count: _Count | None = None
    items: Annotated[list[Annotated[str, Limits(pattern=r"\S")]], Limits(min_length=1)] | None = None


class _LayoutFile(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    responses: Annotated[list[_Responses], Limits(min_length=1)]
    id: _Columns | None = None
    group: _Columns | None = None
    weight: _Columns | None = None
    unused: list[_Columns] = []


def read_layout(path: Path) -> Layout:
    described = _validated(path)
    fields: list[Field] = []
    names: list[str] = []
    for run in described.responses:
        count = run.count or len(run.items or ())
        if not count or (run.items and len(run.items) != count):
            raise InputError(
                f"{path}: the responses from column {run.start} need `count`, or one name each in `items`. "
                "`width` is the width of one response."
            )
        if run.field(count - 1).end > MAX_COLUMNS or len(fields) + count > MAX_COLUMNS:
            raise InputError(f"{path}: a layout may have {MAX_COLUMNS:,} columns and items at most.")
        names += run.items or [f"item{len(fields) + number}" for number in range(1, count + 1)]
        fields += map(run.field, range(count))
    id, group, weight = (
        part.field() if part else None for part in (described.id, described.group, described.weight)
    )
    for before, after in pairwise(sorted([*fields, id] if id else fields)):
        if before.line == after.line and before.end > after.start:
            raise InputError(f"{path}: column {after.start + 1} is read twice. Check each start and width.")
    every = [*fields, *filter(None, (id, group, weight)), *(part.field() for part in described.unused)]
    extents = [0] * (max(field.line for field in every) + 1)
    for field in every:
        extents[field.line] = max(extents[field.line], field.end)
    named = any(run.items for run in described.responses)
    try:
        return Layout(
            tuple(fields), tuple(extents), id, group, weight, item_names(names, len(names)) if named else None
        )
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _validated(path: Path) -> _LayoutFile:
    text = "\n".join(line for block in line_blocks(path, "utf-8") for line in block["text"])
    try:
        content = tomllib.loads(text)
        if isinstance(content.get("responses"), dict):
            content["responses"] = [content["responses"]]
        return _LayoutFile.model_validate(content)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not TOML: {error}.") from error
    except ValidationError as error:
        problems = [
            ".".join(part for part in fault["loc"] if isinstance(part, str))
            + (" is not a known key" if fault["type"] == "extra_forbidden" else f": {fault['msg'].lower()}")
            for fault in error.errors()[:5]
        ]
        raise InputError(
            f"{path}: {'; '.join(problems)}. A layout has id, group, weight, responses and unused, each with "
            "start, width and line; responses also have count or items."
        ) from error
