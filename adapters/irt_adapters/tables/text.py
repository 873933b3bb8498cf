"""Files as numbered lines of text."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from irt_core import InputError

_BLOCK_CHARACTERS = 1 << 22
MOST_LINES_IN_A_CELL = 100


@contextmanager
def readable(path: Path) -> Iterator[None]:
    """Turns the failure to open a file into a message."""
    try:
        yield
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from error


def sha256(path: Path) -> str:
    with readable(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def line_blocks(path: Path, encoding: str, quoted: bool = False) -> Iterator[pl.DataFrame]:
    """Frames of `line` and `text`, a few megabytes at a time, without line ends, BOM or closing Ctrl-Z.

    With `quoted`, a block does not end inside quotation marks.
    """
    first = 1
    for block in _text_blocks(path, encoding, quoted):
        if "\0" in block:
            line = first + block.count("\n", 0, block.index("\0"))
            raise InputError(
                f"{path}, line {line}: this is not {encoding} text. Save a workbook as CSV, or unpack an "
                "archive. For responses and keys in UTF-16, give --set responses.encoding=utf-16."
            )
        block = block.removeprefix("\ufeff") if first == 1 else block
        lines = pl.Series("text", [block]).str.split("\n").explode()
        lines = lines[:-1] if block.endswith("\n") else lines
        yield lines.to_frame().with_row_index("line", first)
        first += len(lines)


def _text_blocks(path: Path, encoding: str, quoted: bool) -> Iterator[str]:
    try:
        with readable(path), path.open(encoding=encoding) as file:
            while block := file.read(_BLOCK_CHARACTERS) + file.readline():
                if quoted and '"' in block and block.count('"') % 2:
                    for _, line in zip(range(MOST_LINES_IN_A_CELL), file, strict=False):
                        block += line
                        if line.count('"') % 2:
                            break
                if "\x1a" in block and block.rstrip("\n").endswith("\x1a"):
                    block = block.rstrip("\n\x1a")
                yield block
    except LookupError as error:
        raise InputError(f"There is no text encoding called {encoding!r}. Try utf-8 or cp1252.") from error
    except UnicodeError as error:
        raise InputError(
            f"{path}, line {_undecodable_line(path, encoding)}: this is not {encoding} text. Save the file "
            "as UTF-8. For responses and keys, you can instead give --set responses.encoding=cp1252 "
            "(or latin-1, utf-16)."
        ) from error


def _undecodable_line(path: Path, encoding: str) -> int:
    try:
        path.read_bytes().decode(encoding)
    except UnicodeDecodeError as error:
        return error.object.count(b"\n", 0, error.start) + 1
    return 1
