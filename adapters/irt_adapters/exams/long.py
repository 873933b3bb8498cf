"""Long tables: id, item, response. Nothing here is as large as examinees times items."""

import shlex
from collections.abc import Iterator

import numpy as np
import polars as pl

from irt_adapters.exams.headings import ID, RESPONSES
from irt_adapters.exams.options import ExamFormat
from irt_adapters.exams.raw import RawResponses
from irt_adapters.exams.records import ENOUGH, Records, Rule, faults
from irt_adapters.tables import Table
from irt_adapters.tables.cells import Vocabulary, codes
from irt_adapters.tables.names import ITEM, positions
from irt_core.arrays import Ints
from irt_core.errors import listed

_CHUNK = 1 << 20


def read_long(table: Table, roles: dict[str, int], form: ExamFormat) -> Records:
    """One faulty line rejects all its examinee's lines: a score from the others would look complete."""
    # Beside a score, the response is the option chosen, which means nothing without a key.
    preferred = RESPONSES if form.key else ("score", *RESPONSES)
    present = [name for name in dict.fromkeys(preferred) if table.find(name) is not None]
    present = [name for name in present if positions([name], form.ignore) == [None]]
    notes = [f"The responses are read from the column {present[0]}."] if len(present) > 1 else []
    if "id" not in roles:
        raise table.fault("no column is called id. Name the examinees' column with --set responses.id=NAME")
    roles = roles | {
        "item": table.require("item", ITEM),
        "response": table.require([*present, "response"][0]),
    }
    columns, texts, lines, stray, read = _encoded(table, roles)
    ids = _renumber(columns["id"], texts["id"], texts["id"].str.strip_chars())
    names = _renumber(columns["item"], texts["item"], texts["item"].str.strip_chars().str.to_lowercase())
    names = names.str.strip_chars()
    others = [column for column in table.like(ID) if column != roles["id"]]
    if others and form.id is None and len(ids) == len(lines) >= ENOUGH:
        raise table.fault(
            f"{table.names[roles['id']]} differs on every line, so it seems to number the lines. Name the "
            f"examinees' column, as in --set {shlex.quote(f'responses.id={table.names[others[0]]}')}"
        )
    ignored = positions(form.ignore, names.to_list())
    if unknown := [
        n for n, j in zip(form.ignore, ignored, strict=True) if j is None and table.find(n) is None
    ]:
        raise table.fault(f"there is no item or column {listed(unknown)} to ignore. Check the names")

    def keep(rows: Ints) -> None:
        for role in columns:
            columns[role] = columns[role][rows]

    columns["line"] = lines
    del lines
    if dropped := [item for item in ignored if item is not None]:
        kept = ~np.isin(np.arange(len(names)), dropped)
        keep(np.flatnonzero(kept[columns["item"]]))
        columns["item"], names = (np.cumsum(kept) - 1).astype(np.uint32)[columns["item"]], names.filter(kept)
        ids = _renumber(columns["id"], ids, ids)
    if not len(columns["id"]) and not len(stray):
        raise table.fault("the table has no responses. Check that the export finished")
    if (columns["id"][1:] < columns["id"][:-1]).any():
        keep(np.argsort(columns["id"], kind="stable"))
    found = [
        _unnamed(columns, names),
        *(_varying(columns, texts[role], role) for role in ("group", "weight") if role in roles),
    ]
    repeats, conflicts = _repeats(columns, names, codes(texts["response"]))
    if len(repeats):
        notes.append(f"Lines that repeat an earlier line are skipped: {len(repeats):,}.")
        keep(np.delete(np.arange(len(columns["id"]), dtype=np.uint32), repeats))
    starts = np.searchsorted(columns["id"], np.arange(len(ids), dtype=columns["id"].dtype))
    own = {role: texts[role].gather(columns[role][starts]) for role in form.asked}
    if "dif_group" in own:
        # A label in doubt costs the examinee a place in the DIF test, and not a score.
        doubtful = columns["id"][_changes(columns, texts["dif_group"], "dif_group")]
        own["dif_group"].scatter(np.unique(doubtful), "")
    people = ids.to_frame("id").with_columns(line=columns["line"][starts], **own).with_row_index("row")
    owners = people.select("row", pl.col("id").str.strip_chars()).join(
        stray.with_columns(pl.col("id").str.strip_chars()), on="id", maintain_order="right"
    )
    found += [
        conflicts,
        faults(
            owners["row"],
            "malformed_row",
            "on line " + owners["line"].cast(pl.String) + ", " + owners["reason"],
        ),
    ]
    items = columns["item"]
    if "" in names:
        # Its examinees are all rejected, so any other item can stand in for the one without a name.
        gap = names.to_list().index("")
        items, names = np.where(items >= max(gap, 1), items - 1, items), names.filter(names != "")
    if names.is_empty():
        raise table.fault("no line names an item. Check the item column")
    bounds = np.append(starts, len(items))
    responses = RawResponses(tuple(texts["response"]), columns["response"], tuple(names), bounds, items)
    return Records(
        people.drop("row"),
        responses,
        read,
        table.rows,
        pl.concat(found),
        stray,
        response_lines=columns["line"],
        notes=notes,
    )


def _encoded(
    table: Table, roles: dict[str, int]
) -> tuple[dict[str, Ints], dict[str, pl.Series], Ints, pl.DataFrame, int]:
    """Each column as positions in its texts; the line numbers; the faulty lines; the count of lines."""
    vocabularies = {role: Vocabulary() for role in roles}
    parts: dict[str, list[Ints]] = {role: [] for role in (*roles, "line")}
    stray, read = [], 0
    owner = table.cell(pl.col("text"), roles["id"])
    for block in table.blocks():
        for role, column in roles.items():
            parts[role].append(vocabularies[role].encode(block.cells.to_series(column)))
        parts["line"].append(block.lines.to_numpy())
        stray.append(block.faults.with_columns(id=owner).select("line", "id", "reason"))
        read += block.read
    if not stray:
        raise table.fault("the table has no rows. Check that the export finished")
    columns = {role: np.concatenate(parts.pop(role)) for role in (*roles, "line")}
    lines = columns.pop("line")
    return columns, {role: words.texts for role, words in vocabularies.items()}, lines, pl.concat(stray), read


def _renumber(column: Ints, texts: pl.Series, sameness: pl.Series) -> pl.Series:
    """Numbers a column's values, in place, by first appearance. Returns each one's first spelling."""
    first = np.full(len(texts), len(column))
    for start in range(0, len(column), _CHUNK):
        part = column[start : start + _CHUNK]
        np.minimum.at(first, part, np.arange(start, start + len(part)))
    spellings = pl.DataFrame({"text": texts, "same": sameness, "first": first})
    spellings = spellings.with_columns(earliest=pl.col("first").min().over("same"))
    numbers = (spellings["earliest"].rank("dense") - 1).to_numpy()
    for start in range(0, len(column), _CHUNK):
        column[start : start + _CHUNK] = numbers[column[start : start + _CHUNK]]
    return spellings.filter(pl.col("first") == pl.col("earliest"), pl.col("first") < len(column)).sort(
        "first"
    )["text"]


def _faults(columns: dict[str, Ints], at: Ints, rule: Rule, problem: pl.Expr) -> pl.DataFrame:
    lines = pl.DataFrame({"line": columns["line"][at]})
    return faults(
        columns["id"][at], rule, lines.select(pl.format("{} on line {}", problem, "line")).to_series()
    )


def _unnamed(columns: dict[str, Ints], names: pl.Series) -> pl.DataFrame:
    at = np.flatnonzero((names == "").to_numpy()[columns["item"]])
    return _faults(columns, at, "empty_item", pl.lit("the item has no name"))


def _changes(columns: dict[str, Ints], texts: pl.Series, role: str) -> Ints:
    """The responses at which an examinee's value differs from that of their line before."""
    spelt = codes(texts) if role == "weight" else texts.str.strip_chars()
    values = spelt.rank("dense").to_numpy()[columns[role]]
    return 1 + np.flatnonzero((values[1:] != values[:-1]) & (columns["id"][1:] == columns["id"][:-1]))


def _varying(columns: dict[str, Ints], texts: pl.Series, role: str) -> pl.DataFrame:
    at = _changes(columns, texts, role)
    return _faults(columns, at, "conflicting_records", pl.lit(f"the {role} of this id changes"))


def _repeats(columns: dict[str, Ints], names: pl.Series, answers: pl.Series) -> tuple[Ints, pl.DataFrame]:
    """The responses that say again what an earlier line said, and the faults of those that contradict one."""
    none = np.empty(0, np.intp)
    earlier, later = (
        np.concatenate(side) for side in zip((none, none), *_same_cells(columns, len(names)), strict=True)
    )
    meaning = answers.rank("dense").to_numpy()
    same = meaning[columns["response"][earlier]] == meaning[columns["response"][later]]
    item = pl.lit(names.gather(columns["item"][later[~same]]))
    return later[same], _faults(
        columns, later[~same], "conflicting_records", pl.format("{} has a second, different response", item)
    )


def _same_cells(columns: dict[str, Ints], n_items: int) -> Iterator[tuple[Ints, Ints]]:
    ids, start = columns["id"], 0
    while start < len(ids):
        stop = int(np.searchsorted(ids, ids[min(start + _CHUNK, len(ids) - 1)], side="right"))
        cells = ids[start:stop].astype(np.int64) * n_items + columns["item"][start:stop]
        if not np.diff(np.sort(cells)).all():
            order = np.argsort(cells, kind="stable")
            again = np.flatnonzero(np.diff(cells[order]) == 0)
            yield start + order[again], start + order[again + 1]
        start = stop
