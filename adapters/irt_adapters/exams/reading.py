"""From an exam file to an `Exam`."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from irt_adapters.exams.exam import Exam, LineCounts
from irt_adapters.exams.fixed_width import read_fixed_width
from irt_adapters.exams.fortran import compile_format
from irt_adapters.exams.keys import Key, read_key
from irt_adapters.exams.layout import Layout
from irt_adapters.exams.meanings import declared
from irt_adapters.exams.options import ExamFormat
from irt_adapters.exams.records import Records
from irt_adapters.exams.rejects import judge
from irt_adapters.exams.tabular import read_table
from irt_adapters.tables.cells import numbers
from irt_adapters.tables.names import positions
from irt_adapters.tables.text import sha256
from irt_core import InputError
from irt_core.errors import listed


def read_exam(path: Path | str, form: ExamFormat | None = None) -> Exam:
    """Read an exam file. Faulty records are rejected; a wrong layout raises InputError."""
    path, form = Path(path), form or ExamFormat()
    with ThreadPoolExecutor(1) as pool:
        digest = pool.submit(sha256, path)
        records, key = _records_and_key(path, form)
    if records.layout and key and "" not in declared(form.codes):
        form = replace(form, codes=replace(form.codes, omitted=(*form.codes.omitted, "")))
    accepted, rejects = judge(path, records, key, form)
    people, responses = records.people, records.responses
    if "id" not in people.columns:
        # Rejected records keep their numbers, so that mending one renumbers nobody.
        before = np.searchsorted(records.stray["line"].to_numpy(), people["line"].to_numpy())
        people = people.with_columns(id=pl.Series(np.arange(1, len(people) + 1) + before).cast(pl.String))
        records.notes.append("The file has no ids, so its records are numbered from 1.")
    if not accepted.all():
        people, responses = people.filter(accepted), responses.take(accepted)
    per_record = len(records.layout.extents) if records.layout else 1
    lines = len(responses.cells) * per_record
    return Exam(
        path=path,
        sha256=digest.result(),
        ids=people["id"],
        item_names=responses.item_names,
        lines=people["line"].to_numpy(),
        groups=people["group"].str.strip_chars() if "group" in people.columns else None,
        weights=numbers(people["weight"]).to_numpy() if "weight" in people.columns else None,
        responses=responses,
        key=key,
        codes=form.codes,
        rejects=rejects,
        counts=LineCounts(records.lines_read, lines, len(rejects), records.lines_read - lines - len(rejects)),
        notes=tuple(records.notes),
    )


def _records_and_key(path: Path, form: ExamFormat) -> tuple[Records, Key | None]:
    layout, key = _layout(form), None
    if form.key is not None:
        key = read_key(Path(form.key), form.encoding, layout, form.ignore)
    if layout is None:
        records = read_table(path, form)
    else:
        layout = _without(_named_by(key, layout), form)
        records = read_fixed_width(path, layout, form.encoding, "" in declared(form.codes))
    try:
        return records, key and key.select(records.responses.item_names)
    except InputError as error:
        raise InputError(f"{form.key}: {error}") from error


def _layout(form: ExamFormat) -> Layout | None:
    if form.format is not None:
        return compile_format(form.format, form.id != "", bool(form.group), bool(form.weight))
    if form.layout is None:
        return None
    # pydantic is slow to import, and only layout files need it.
    from irt_adapters.exams.layout_file import read_layout

    layout = read_layout(Path(form.layout))
    for role in ("group", "weight"):
        if getattr(form, role) and not getattr(layout, role):
            raise InputError(f"{form.layout} has no {role}. Add its start and width.")
    return layout


def _named_by(key: Key | None, layout: Layout) -> Layout:
    """Where the layout gives no names, a key with one entry per response lends its own, in its order."""
    if key is None or layout.names or len(key.answers) != len(layout.responses):
        return layout
    if None not in positions(layout.item_names, list(key.answers)):
        return layout
    names = list(key.answers)
    by_number = sorted(names, key=lambda name: re.sub(r"[0-9]+", lambda number: number[0].zfill(9), name))
    if names == sorted(names) != by_number:
        raise InputError(
            f"The key lists its items alphabetically ({listed(names, 4)}), which is unlikely to be the order "
            "of the columns. Put it in their order, or name the items in a layout file."
        )
    return replace(layout, names=tuple(names))


def _without(layout: Layout, form: ExamFormat) -> Layout:
    ignored = positions(form.ignore, layout.item_names)
    if unknown := [name for name, item in zip(form.ignore, ignored, strict=True) if item is None]:
        raise InputError(f"There is no item {listed(unknown)} to ignore, only {listed(layout.item_names)}.")
    if len(set(ignored)) == len(layout.responses):
        raise InputError("Every item is ignored. Keep at least one.")
    return layout.select([item for item in range(len(layout.responses)) if item not in ignored])
