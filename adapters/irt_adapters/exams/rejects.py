"""Accepting or rejecting each record, and stopping when the fault is the whole file's."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from irt_adapters.exams.keys import Key
from irt_adapters.exams.options import ExamFormat
from irt_adapters.exams.plausibility import unknown_responses
from irt_adapters.exams.records import Records
from irt_adapters.tables.cells import SUMMARY, codes, numbers
from irt_adapters.tables.reading import FAULTS
from irt_core import InputError
from irt_core.arrays import Bools, Ints

# So few faulty records never stop a run.
_FEW = 3


class Verdict(NamedTuple):
    accepted: Bools
    # line, reason, text: a row for each rejected line.
    rejects: pl.DataFrame


def judge(path: Path, records: Records, key: Key | None, form: ExamFormat) -> Verdict:
    reasons = records.people["reason"].clone()

    def blame(rows: Ints, found: pl.Series) -> None:
        if len(rows):
            reasons.scatter(rows, reasons.gather(rows).fill_null(found))

    for fault in _faulty_fields(path, records):
        blame(*fault)
    blame(*_unknown_codes(path, records, reasons.is_null().to_numpy(), key, form))
    if "id" in records.people.columns:
        rows, found = _repeated_ids(records, reasons)
        reasons.scatter(rows, found)
    accepted = reasons.is_null().to_numpy()
    faults = pl.concat([records.stray, _lines_of(records, reasons)]).sort("line")
    rejected = int((~accepted).sum()) + (len(records.stray) if records.response_lines is None else 0)
    total = int(accepted.sum()) + rejected
    if not total and faults.is_empty():
        raise InputError(f"{path} has no records. Check that the export finished.")
    if not accepted.any() or rejected > max(_FEW, form.max_rejected * total):
        line, reason = faults.row(0)
        remedy = (
            "Check the format or layout and the codes"
            if records.layout
            else "Check the columns and the codes"
        )
        raise _stop(path, records, line, f"{reason}. {rejected:,} of {total:,} records are faulty. {remedy}")
    return Verdict(accepted, _with_text(records, faults))


def _unknown_codes(
    path: Path, records: Records, sound: Bools, key: Key | None, form: ExamFormat
) -> tuple[Ints, pl.Series]:
    raw = records.responses
    try:
        # Records that are faulty anyway say nothing about the file's codes.
        unknown = unknown_responses(raw if sound.all() else raw.take(sound), key, form.codes)
    except InputError as error:
        raise InputError(f"{path}: {str(error).removesuffix('.')}.") from error
    if not unknown.any():
        return np.empty(0, int), pl.Series(dtype=pl.String)
    faulty = raw.translate(unknown)
    rows: Ints
    if raw.starts is None:
        rows = np.flatnonzero(faulty.any(axis=1))
        flat = rows * raw.n_items + faulty.argmax(axis=1)[rows]
    else:
        flat = np.flatnonzero(faulty)
    rows, items = raw.locate(flat)
    rows, first = np.unique(rows, return_index=True)
    flat, items = flat[first], items[first]
    expected = "a mark in the range" if form.codes.mark_range else "an option" if key else "a score"
    found = pl.DataFrame(
        {
            "item": pl.Series(raw.item_names).gather(items),
            "code": codes(raw.texts).gather(raw.cells.reshape(-1)[flat]),
            "line": records.people["line"].gather(rows)
            if records.response_lines is None
            else records.response_lines[flat],
            "item_line": np.array([field.line for field in records.layout.responses])[items]
            if records.layout
            else items * 0,
        }
    ).with_columns(
        reason=pl.format(f"{{}} has '{{}}', which is not {expected} or a listed code", "item", "code")
    )
    # A code that recurs is a convention of the file. Rejecting its users would bias the sample.
    users = found.filter(sound[rows])
    common = users.filter(pl.len().over("code") >= max(_FEW, len(records.people) / 100))
    if len(common) or len(users) == len(records.people):
        example = (common if len(common) else users).row(0, named=True)
        remedies = ["List it as omitted, not reached, not presented or wrong"]
        if not key and not form.codes.mark_range:
            remedies.append(
                "give the highest score or a score map"
                if example["code"].isdigit()
                else "give the answer key"
            )
        remedies.append(
            "check the format or layout" if records.layout else "ignore the column or name it as the id"
        )
        problem = f"{example['reason']}. {len(users):,} records have such responses. {'; or '.join(remedies)}"
        raise _stop(path, records, example["line"], problem, example["item_line"])
    return rows, found["reason"]


def _faulty_fields(path: Path, records: Records) -> list[tuple[Ints, pl.Series]]:
    people, found = records.people, []
    for role in ("id", "group"):
        if role in people.columns:
            rows = (people[role].str.strip_chars() == "").arg_true().to_numpy()
            found.append((rows, pl.repeat(f"the {role} is empty", len(rows), eager=True)))
    if "id" in people.columns:
        rows = people["id"].str.contains(SUMMARY).arg_true().to_numpy()
        rows = rows[rows >= len(people) - _FEW]
        found.append((rows, pl.repeat("this is a summary row, not an examinee", len(rows), eager=True)))
    if "weight" in people.columns:
        cells = people["weight"].str.strip_chars()
        commas = cells.str.contains(",", literal=True)
        thousands = cells.str.contains(r"^[1-9][0-9]{0,2},[0-9]{3}$")
        if commas.any() and ((commas == thousands).all() or cells.str.contains(".", literal=True).any()):
            row = commas.arg_true()[0]
            problem = f"the comma in the weight {cells[row]} may mark thousands. Write it as in 1234.5"
            raise _stop(path, records, people["line"][row], problem)
        rows = (~(numbers(cells) >= 0).fill_null(False)).arg_true().to_numpy()
        found.append((rows, "the weight '" + cells.gather(rows) + "' is not a number from 0 up"))
    return found


def _repeated_ids(records: Records, reasons: pl.Series) -> tuple[Ints, pl.Series]:
    """Exact copies leave their first. Of records that differ none is kept, as any could be the right one."""
    ids = records.people["id"].str.strip_chars()
    if records.response_lines is not None or np.diff(np.sort(ids.hash().to_numpy())).all():
        return np.empty(0, int), pl.Series(dtype=pl.String)
    rows = (ids.is_duplicated() & (ids != "")).arg_true().to_numpy()
    meaning = codes(records.responses.texts).rank("dense").to_numpy().astype(records.responses.cells.dtype)
    answers = pl.Series("answers", meaning[records.responses.cells[rows]])
    line, content = pl.col("line"), pl.struct(pl.exclude("line", "reason", "row")).hash()
    reason = (
        pl.when(content.n_unique().over("id") > 1)
        .then(
            pl.format(
                "the id {} is on lines {} and {} with different content",
                "id",
                line.min().over("id"),
                line.max().over("id"),
            )
        )
        .when(line > line.min().over("id"))
        .then(pl.format("repeats line {}", line.min().over("id")))
    )
    copies = records.people[rows].with_columns(answers, id=ids.gather(rows), reason=reasons.gather(rows))
    return rows, copies.select(pl.col("reason").fill_null(reason)).to_series()


def _lines_of(records: Records, reasons: pl.Series) -> pl.DataFrame:
    """Every line of the rejected records."""
    rows, starts = reasons.is_not_null().arg_true().to_numpy(), records.responses.starts
    if starts is not None and records.response_lines is not None:
        sizes = np.diff(starts)
        lines = records.response_lines[np.repeat(reasons.is_not_null().to_numpy(), sizes)]
        rows = np.repeat(rows, sizes[rows])
    else:
        size = len(records.layout.extents) if records.layout else 1
        lines = (records.people["line"].to_numpy()[rows, None] + np.arange(size)).reshape(-1)
        rows = np.repeat(rows, size)
    return pl.DataFrame({"line": pl.Series(lines, dtype=pl.UInt32), "reason": reasons.gather(rows)})


def _with_text(records: Records, faults: pl.DataFrame) -> pl.DataFrame:
    """Faults are rare, so their text is fetched afresh rather than all text kept."""
    if faults.is_empty():
        return FAULTS.to_frame()
    # Copied, so that a few lines do not keep their whole block in memory.
    found = (faults.join(block, on="line").with_columns(pl.col("text") + "") for block in records.reread())
    return pl.concat(found).sort("line")


def _stop(path: Path, records: Records, line: int, problem: str, within: int = 0) -> InputError:
    wanted = pl.DataFrame({"line": pl.Series([line + within], dtype=pl.UInt32), "reason": problem})
    text = _with_text(records, wanted)["text"][0]
    shown = records.layout.ruler(text, within) if records.layout else text[:200]
    return InputError(f"{path}, line {line + within}: {problem}.\n{shown}")
