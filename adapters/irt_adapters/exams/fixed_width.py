"""Cuts fixed-width records into their fields."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from irt_adapters.exams.alignment import line_shapes, misfits
from irt_adapters.exams.layout import Field, Layout
from irt_adapters.exams.raw import RawResponses
from irt_adapters.exams.records import Records
from irt_adapters.tables.cells import Vocabulary
from irt_adapters.tables.reading import FAULTS
from irt_adapters.tables.text import line_blocks
from irt_core import InputError
from irt_core.arrays import Ints

# A one-column response is stored as its ASCII code; the last stands for any other character.
_CHARACTERS = (*map(chr, range(127)), "\N{REPLACEMENT CHARACTER}")


def read_fixed_width(path: Path, layout: Layout, encoding: str, blank_is_a_code: bool) -> Records:
    people, cells, shapes, read = [], [], [], 0
    vocabulary = Vocabulary()
    narrow = all(field.width == 1 and not field.decimals for field in layout.responses)
    roles = {"id": layout.id, "group": layout.group, "weight": layout.weight}
    for records, lines in record_blocks(path, layout, encoding):
        read += lines
        people.append(records.select("line", **{role: cut(field) for role, field in roles.items() if field}))
        shapes.append([line_shapes(records, layout, line) for line in range(len(layout.extents))])
        cells.append(_characters(records, layout) if narrow else _words(records, layout, vocabulary))
    if not sum(map(len, people)):
        raise InputError(f"{path} is empty. Check that the export finished.")
    texts = _CHARACTERS if narrow else tuple(vocabulary.texts)
    responses = RawResponses(texts, np.concatenate(cells), layout.item_names)
    del cells
    by_line = [pl.concat(blocks) for blocks in zip(*shapes, strict=True)]
    reasons, notes = misfits(path, encoding, layout, by_line, responses, blank_is_a_code)
    reread = partial(line_blocks, path, encoding)
    everyone = pl.concat(people).with_columns(reason=reasons)
    return Records(everyone, responses, FAULTS.to_frame().drop("text"), read, reread, layout, notes=notes)


def record_blocks(path: Path, layout: Layout, encoding: str) -> Iterator[tuple[pl.DataFrame, int]]:
    """Frames of `line`, text0, text1, ... with a row per record, each with its count of lines read."""
    size, waiting = len(layout.extents), FAULTS.to_frame().drop("reason")
    for block in line_blocks(path, encoding):
        lines = pl.concat([waiting, block])
        # A blank line is skipped between records. Inside one, it holds blank responses.
        skipped: list[int] = []
        for position in (~lines["text"].str.contains(r"\S")).arg_true():
            if (position - len(skipped)) % size == 0:
                skipped.append(position)
        if skipped:
            lines = lines.filter(~pl.int_range(pl.len()).is_in(skipped))
        whole = len(lines) - len(lines) % size
        lines, waiting = lines[:whole], lines[whole:]
        texts = {f"text{line}": pl.col("text").gather_every(size, line) for line in range(size)}
        yield lines.select(pl.col("line").gather_every(size), **texts), len(block)
    if len(waiting):
        raise InputError(
            f"{path}, line {waiting['line'][0]}: the last record has {len(waiting)} of its {size} lines. "
            f"A line is missing somewhere, or the layout is wrong.\n{layout.ruler(waiting['text'][0])}"
        )


def cut(field: Field) -> pl.Expr:
    """A field's text, without the blanks that pad it on the right."""
    text = pl.col(f"text{field.line}").str.slice(field.start, field.width).str.strip_chars_end(" ")
    return text.str.replace(r"^\s*([+-]?[0-9]+)$", f"${{1}}e-{field.decimals}") if field.decimals else text


def _characters(records: pl.DataFrame, layout: Layout) -> Ints:
    """Each line's responses are sliced once and seen as bytes, which is far faster than a slice per item."""
    lines, columns = np.array([(field.line, field.start) for field in layout.responses]).T
    cells = np.empty((len(records), len(columns)), np.uint8)
    for line in np.unique(lines):
        items = np.flatnonzero(lines == line)
        first, width = int(columns[items].min()), int(np.ptp(columns[items])) + 1
        text = records[f"text{line}"].str.slice(first, width)
        if (text.str.len_bytes() != text.str.len_chars()).any():
            text = text.str.replace_all(r"[^\x00-\x7f]", "\x7f")
        if (text.str.len_bytes() < width).any():
            text = text.str.pad_end(width)
        table = text.cast(pl.Binary).bin.reinterpret(dtype=pl.Array(pl.UInt8, width)).to_numpy()
        if np.array_equal(columns[items] - first, np.arange(len(columns))):
            return np.array(table)
        cells[:, items] = table[:, columns[items] - first]
    return cells


def _words(records: pl.DataFrame, layout: Layout, vocabulary: Vocabulary) -> Ints:
    fields = records.select(cut(field).alias(str(item)) for item, field in enumerate(layout.responses))
    return vocabulary.encode_table(fields)
