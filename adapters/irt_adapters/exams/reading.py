"""From an exam file to an `Exam`."""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from irt_adapters.exams.alignment import LIST_THE_BLANK, Source
from irt_adapters.exams.exam import Exam, LineCounts
from irt_adapters.exams.fixed_width import read_fixed_width
from irt_adapters.exams.forms import FormLayout, key_of_forms, read_forms
from irt_adapters.exams.fortran import compile_format
from irt_adapters.exams.keys import Key, is_table, read_key
from irt_adapters.exams.layout import Layout
from irt_adapters.exams.meanings import declared
from irt_adapters.exams.options import ExamFormat
from irt_adapters.exams.plausibility import comes_in_blocks, unlisted_omit_code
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
        layout, forms, form = _layout(form)
        records, key = _records_and_key(path, form, layout, forms)
    if key:
        form = _with_omit_codes(form, records, key)
    if "id" not in records.people.columns:
        records = _numbered(records)
    accepted, rejects, rejected = judge(path, records, key, form)
    people, responses = records.people, records.responses
    if not accepted.all():
        people, responses = people.filter(accepted), responses.take(accepted)
    lines = len(responses.cells) * records.lines_each
    return Exam(
        path=path,
        sha256=digest.result(),
        ids=people["id"],
        item_names=responses.item_names,
        lines=people["line"].to_numpy(),
        groups=_labels(people, "group"),
        weights=numbers(people["weight"]).to_numpy() if "weight" in people.columns else None,
        responses=responses,
        key=key,
        codes=form.codes,
        rejects=rejects,
        counts=LineCounts(records.lines_read, lines, rejected, records.lines_read - lines - rejected),
        notes=tuple(records.notes),
        forms=_labels(people, "form"),
        form_items=records.form_items,
        warnings=tuple(records.warnings),
        dif_groups=_labels(people, "dif_group"),
    )


def _labels(people: pl.DataFrame, role: str) -> pl.Series | None:
    return first_spellings(people[role]) if role in people.columns else None


def first_spellings(labels: pl.Series) -> pl.Series:
    """Each under its first spelling, so that a slip of the shift key makes no new group."""
    label = pl.first().str.strip_chars()
    return labels.to_frame().select(label.first().over(label.str.to_lowercase())).to_series()


def _with_omit_codes(form: ExamFormat, records: Records, key: Key) -> ExamFormat:
    """Adds the codes that stand for an omit beside a key, although nobody listed them."""
    omitted = list(form.codes.omitted)
    if code := unlisted_omit_code(records.responses, key, form.codes):
        omitted.append(code)
        records.warnings.append(
            f"The response {code} is no option, and is read as an omit. To confirm that, give "
            f"--set responses.codes.omitted={code}; or not_reached, not_presented in place of omitted."
        )
    if records.layout and "" not in declared(form.codes):
        omitted.append("")
        if comes_in_blocks(records.responses, ""):
            records.warnings.append(
                "Blanks are read as omits, but they come in blocks, as items that were not presented or not "
                f"reached do. To say what they mean, {LIST_THE_BLANK}."
            )
    return replace(form, codes=replace(form.codes, omitted=omitted))


def _numbered(records: Records) -> Records:
    """Rejected records keep their numbers, so that mending one renumbers nobody."""
    lines = np.sort(np.concatenate([records.people["line"].to_numpy(), records.stray["line"].to_numpy()]))
    people, stray = (
        part.with_columns(id=pl.Series(np.searchsorted(lines, part["line"].to_numpy()) + 1).cast(pl.String))
        for part in (records.people, records.stray)
    )
    records.notes.append("The file has no ids, so its records are numbered from 1.")
    return replace(records, people=people, stray=stray)


def _records_and_key(
    path: Path, form: ExamFormat, layout: Layout | None, forms: dict[str, FormLayout]
) -> tuple[Records, Key | None]:
    key = key_of_forms(forms)
    if form.key is not None:
        if key or (forms and not is_table(Path(form.key), form.encoding)):
            raise InputError(
                f"{form.layout} has forms, so their keys go either in it or in one table of item and key. "
                f"Leave out {form.key}, or make it the only such table."
            )
        key = read_key(Path(form.key), form.encoding, layout, form.ignore)
    source = Source(path, form.encoding, "" in declared(form.codes))
    if layout is None:
        records = read_table(path, form, key.answers if key else ())
    elif forms:
        _check_ignored(form, [name for own in forms.values() for name in own.layout.item_names])
        kept = {code: own._replace(layout=_without(own.layout, form)) for code, own in forms.items()}
        records = read_forms(source, layout, kept)
    else:
        layout = _named_by(key, layout)
        _check_ignored(form, layout.item_names)
        records = read_fixed_width(source, _without(layout, form))
    try:
        return records, key and key.select(records.responses.item_names)
    except InputError as error:
        raise InputError(f"{form.key}: {error}") from error


def _layout(form: ExamFormat) -> tuple[Layout | None, dict[str, FormLayout], ExamFormat]:
    """The layout, its forms, and `form` with the codes that the layout file adds."""
    if form.format is not None:
        return compile_format(form.format, form.id != "", list(form.asked)), {}, form
    if form.layout is None:
        return None, {}, form
    # pydantic is slow to import, and only layout files need it.
    from irt_adapters.exams.layout_file import read_layout

    layout, forms, not_presented = read_layout(Path(form.layout))
    for role in form.asked:
        if not getattr(layout, role):
            raise InputError(f"{form.layout} has no {role}. Add its start and width.")
    codes = replace(
        form.codes, not_presented=tuple(dict.fromkeys((*form.codes.not_presented, *not_presented)))
    )
    return layout, forms, replace(form, codes=codes)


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


def _check_ignored(form: ExamFormat, names: Sequence[str]) -> None:
    ignored = positions(form.ignore, list(dict.fromkeys(names)))
    if unknown := [name for name, item in zip(form.ignore, ignored, strict=True) if item is None]:
        raise InputError(f"There is no item {listed(unknown)} to ignore, only {listed(names)}.")


def _without(layout: Layout, form: ExamFormat) -> Layout:
    ignored = positions(form.ignore, layout.item_names)
    if not (kept := [item for item in range(len(layout.responses)) if item not in ignored]):
        raise InputError("Every item is ignored. Keep at least one.")
    return layout.select(kept)
