"""Wide tables, with a column per item, and long tables, with a line per response."""

from pathlib import Path

import numpy as np
import polars as pl

from irt_adapters.exams.long import read_long
from irt_adapters.exams.options import ExamFormat
from irt_adapters.exams.raw import RawResponses
from irt_adapters.exams.records import Records
from irt_adapters.tables import Table
from irt_adapters.tables.cells import Vocabulary
from irt_adapters.tables.names import folded

# Never items, whether or not they are asked for.
RESERVED = ("id", "group", "weight")


def read_table(path: Path, form: ExamFormat) -> Records:
    asked = {"id": form.id, "group": form.group, "weight": form.weight}
    table = Table.open(path, form.encoding, {*RESERVED, "item", *map(folded, filter(None, asked.values()))})
    roles = {role: table.require(name) for role, name in asked.items() if name}
    if form.id is None and (column := table.find("id")) is not None:
        roles["id"] = column
    notes = [
        f"The column {name} is not used. Name it as the {folded(name)} column to use it."
        for column, name in enumerate(table.names)
        if folded(name) in RESERVED and column not in roles.values()
    ]
    records = (
        read_long(table, roles, form) if table.find("item") is not None else _read_wide(table, roles, form)
    )
    records.notes.extend(notes)
    return records


def _read_wide(table: Table, roles: dict[str, int], form: ExamFormat) -> Records:
    if "id" not in roles and form.id is None and not table.names[0]:
        # R and pandas write row names under an empty heading.
        roles["id"] = 0
    others = {*roles.values(), *map(table.require, form.ignore)}
    columns = [
        column
        for column, name in enumerate(table.names)
        if column not in others and folded(name) not in RESERVED
    ]
    items = [column for column in columns if table.names[column]]
    unnamed = [column for column in columns if column and not table.names[column]]
    if not items:
        raise table.fault("no column holds responses. If this is fixed-width text, give its format or layout")
    if len(table.names) == 1 and table.header:
        raise table.fault("the file has one column. If this is fixed-width text, give its format or layout")
    vocabulary, people, cells, stray, read = Vocabulary(), [], [], [], 0
    for block in table.blocks():
        for column in unnamed:
            for row in block.cells.to_series(column).str.contains(r"\S").arg_true().head(1):
                raise table.fault(
                    f"column {column + 1} has a value but no heading. Name it", block.lines[row]
                )
        # Copied, so that the ids do not keep the whole block in memory.
        own = {role: block.cells.to_series(column).fill_null("") + "" for role, column in roles.items()}
        people.append(pl.DataFrame({"line": block.lines, **own}))
        cells.append(vocabulary.encode_table(block.cells[:, items]))
        stray.append(block.faults.drop("text"))
        read += block.read
    if not people:
        raise table.fault("the table has no rows. Check that the export finished")
    names = tuple(table.names[column] for column in items)
    responses = RawResponses(tuple(vocabulary.texts), np.concatenate(cells), names)
    everyone = pl.concat(people).with_columns(reason=pl.lit(None, pl.String))
    return Records(everyone, responses, pl.concat(stray), read, table.rows)
