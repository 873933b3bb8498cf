"""Whether the lines of a fixed-width file fit its layout.

A shifted line still holds valid answers, only to the wrong items, so its shape is the only evidence.
"""

import codecs
from pathlib import Path

import numpy as np
import polars as pl

from irt_adapters.exams.layout import Layout
from irt_adapters.exams.raw import RawResponses
from irt_adapters.tables.text import line_blocks
from irt_core import InputError

# Fewer records than this cannot show a habit of the file.
_ENOUGH = 10
_NEARLY_ALL = 0.9


def line_shapes(records: pl.DataFrame, layout: Layout, line: int) -> pl.DataFrame:
    """What `misfits` needs to know of one line of each record."""
    text, width = pl.col(f"text{line}"), layout.width(line)
    read = text.str.slice(0, width)
    return records.select(
        line=pl.col("line") + line,
        length=text.str.len_chars(),
        padded=text.str.ends_with(" "),
        tab=read.str.contains("\t", literal=True),
        accented=read.str.len_bytes() != read.str.len_chars(),
        last_blank=text.str.slice(max(width - 1, 0), 1) == " ",
        following=text.str.slice(width, 1)
        .cast(pl.Binary)
        .bin.head(1)
        .bin.reinterpret(dtype=pl.UInt8)
        .fill_null(32),
    )


def misfits(
    path: Path,
    encoding: str,
    layout: Layout,
    shapes: list[pl.DataFrame],
    raw: RawResponses,
    blank_is_a_code: bool,
) -> tuple[pl.Series, list[str]]:
    """Why each record does not fit, or null, and notes for the user. Raises if the layout itself is wrong."""
    reasons, notes = [], []
    for line, shape in enumerate(shapes):
        if not (width := layout.width(line)):
            continue
        if problem := _layout_fault(layout, line, shape, raw, blank_is_a_code):
            number = shape["line"][shape["length"].arg_sort()[len(shape) // 2]]
            text = pl.concat(b.filter(pl.col("line") == number) for b in line_blocks(path, encoding))["text"][
                0
            ]
            raise InputError(f"{path}, line {number}: {problem}.\n{layout.ruler(text, line)}")
        short = int((shape["length"] < width).sum())
        trimmed = short > 0 and (blank_is_a_code or _looks_trimmed(shape, width, raw))
        if trimmed:
            notes.append(
                f"{short:,} lines end before column {width}. Their last responses are read as blank."
            )
        reasons.append(
            _line_faults(layout, line, shape, trimmed, codecs.lookup(encoding).name.startswith("utf-8"))
        )
    return pl.select(pl.coalesce(reasons)).to_series(), notes


def _layout_fault(
    layout: Layout, line: int, shape: pl.DataFrame, raw: RawResponses, blank_is_a_code: bool
) -> str:
    fields = sorted(field for field in layout.responses if field.line == line)
    if not fields:
        return ""
    width, longest = layout.width(line), int(shape["length"].to_numpy().max())
    # Titles and other odd lines may be longer than any record.
    if not blank_is_a_code and (shape["length"] > fields[-1].start).sum() <= len(shape) // 100:
        usual = min(longest, int(np.median(shape["length"].to_numpy())))
        return f"the layout reads to column {width}, but the lines end at column {usual}. Shorten or move it"
    if fields[-1].end == layout.extents[line] and fields[-1].width == 1:
        seen = (raw.texts[cell] for cell in np.unique(raw.cells[:1000]))
        answers = [ord(text) for text in seen if len(text) == 1 and text.isascii()]
        filled = shape["following"].filter(shape["following"] != 32)
        if len(filled) > len(shape) / 2 and filled.is_in(answers).sum() >= 0.98 * len(filled):
            return (
                f"the responses seem to go on after column {width}, where the layout ends. Lengthen "
                "or move it; "
                "or, if that column holds something else, end the format with 1X or list the column as unused"
            )
    if not blank_is_a_code and len(fields) > 1 and len(shape) >= _ENOUGH:
        blank = np.array([not text.strip() for text in raw.texts])
        for edge, inner in ((fields[0], fields[1]), (fields[-1], fields[-2])):
            empty, neighbour = (blank[raw.cells[:, layout.responses.index(f)]].all() for f in (edge, inner))
            if empty and not neighbour:
                return (
                    f"column {edge.start + 1} is read as a response but is blank in every record, so "
                    "the layout "
                    "seems shifted. Move it; or, if nobody answered that item, list the blank among the codes"
                )
    return ""


def _looks_trimmed(shape: pl.DataFrame, width: int, raw: RawResponses) -> bool:
    """Whether short lines have lost trailing blanks, rather than answers."""
    short = shape["length"] < width
    if (shape["padded"] & (shape["length"] <= width)).any() or np.median(shape["length"].to_numpy()) > width:
        return False
    if short.sum() >= max(3, len(shape) / 100):
        return True
    blank = np.array([not text.strip() for text in raw.texts])
    return bool(blank[raw.cells[np.flatnonzero(~short.to_numpy())[:10_000]]].any(axis=1).sum() >= 2)


def _line_faults(layout: Layout, line: int, shape: pl.DataFrame, trimmed: bool, multibyte: bool) -> pl.Series:
    width, length = layout.width(line), pl.col("length")
    plain = shape.filter(~pl.col("accented"))["length"]
    usual = max(width, int(np.median(plain.to_numpy()))) if len(plain) else width
    uniform = (shape["length"] == usual).sum() >= _NEARLY_ALL * len(shape)
    runs_on = shape["following"] != 32
    ends_cleanly = layout.extents[line] == width and runs_on.sum() <= max(1, len(shape) // 4) < len(shape)
    rules = [
        (pl.col("tab"), "a tab hides the columns: replace it with blanks"),
        (
            pl.col("accented") & (length != usual) & multibyte,
            f"the line has accented letters and {{}} columns, not {usual}: pad it by characters, "
            "or set the encoding to latin-1 to count bytes",
        ),
        (
            (length < width) & (not trimmed),
            f"the line ends at column {{}}, before column {width}: if trailing blanks were trimmed, "
            "list the blank among the codes",
        ),
        (pl.lit(runs_on) & ends_cleanly, f"the line runs on past column {width}, where the others stop"),
        (
            pl.col("last_blank") & (length > width) & (length < usual) & uniform,
            f"the line has {{}} columns where the others have {usual}, and seems shifted",
        ),
    ]
    reasons = pl.Series("reason", [None], pl.String).extend_constant(None, len(shape) - 1)
    for broken, reason in reversed(rules):
        rows = shape.select(broken).to_series().arg_true()
        if len(rows):
            worded = pl.format(reason, length) if "{}" in reason else pl.repeat(reason, pl.len())
            reasons = reasons.scatter(rows, shape[rows].select(worded).to_series())
    return reasons
