"""Compiles a Fortran format, such as (4X,10A1,T17,20A1), to the columns that it reads."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from irt_adapters.exams.layout import MAX_COLUMNS, MAX_LINES, Field, Layout
from irt_core import InputError

MAX_DEPTH = 10
# Descriptors after repeats are written out.
MAX_STEPS = 200_000

_TOKEN = re.compile(
    r"(?P<repeat>[0-9]{1,9})?(?:(?P<mark>[(/X])|(?P<kind>[AIF])(?P<width>[0-9]{1,9})(?:\.(?P<decimals>[0-9]{1,2}))?)"
    r"|(?P<tab>T[LR]?)(?P<column>[0-9]{1,9})|[,)]"
)


class Step(NamedTuple):
    kind: str
    repeat: int
    width: int = 0
    decimals: int = 0
    in_repeated_group: bool = False


def compile_format(text: str, id: bool = True, others: Sequence[str] = ()) -> Layout:
    """The id and then the `others`, which are roles, each take one descriptor; the rest are responses.

    There is no id if the format opens with what can only be responses: its one descriptor, repeated numbers,
    or a repeated group.
    """
    reads, extents = _place(_parse(text), text)
    if not reads:
        raise _fault(text, "it reads nothing. Add the responses, as in (6A1,45A1)")
    first = reads[0][0]
    has_id = len(reads) > 1 and not first.in_repeated_group and (first.kind == "A" or first.repeat == 1)
    roles = ["id", *others] if id and has_id else others
    if len(reads) <= len(roles):
        needs = f"it needs a field for the {', then the '.join(roles)}, and then the responses"
        raise _fault(text, needs + ('. If the file has no ids, give --set responses.id=""' * ("id" in roles)))
    whole = {
        role: fields[0]._replace(width=step.repeat * step.width)
        for role, (step, fields) in zip(roles, reads, strict=False)
    }
    responses = tuple(field for _, fields in reads[len(roles) :] for field in fields)
    return Layout(responses, tuple(extents), names=None, **whole)


def _parse(text: str) -> list[Step]:
    """The descriptors in order, with groups written out."""
    groups: list[tuple[int, list[Step]]] = [(1, [])]
    size = 0
    for token in _tokens(text):
        repeat, steps = int(token["repeat"] or 1), groups[-1][1]
        if 0 in (repeat, int(token["width"] or token["column"] or 1)):
            raise _fault(text, f"{token[0]} holds a 0. Counts and columns start at 1")
        if token["mark"] == "(":
            groups.append((repeat, []))
            if len(groups) > MAX_DEPTH + 1:
                raise _fault(text, f"brackets may be nested {MAX_DEPTH} deep at most")
        elif token[0] == ")":
            if len(groups) == 1:
                raise _fault(text, "a bracket is closed that was not opened")
            repeat, steps = groups.pop()
            size += (repeat - 1) * sum(step.repeat for step in steps)
            if size <= MAX_STEPS:
                groups[-1][1].extend(
                    [s._replace(in_repeated_group=True) for s in steps] * repeat if repeat > 1 else steps
                )
        elif token[0] != ",":
            size += repeat
            kind = token["mark"] or token["kind"] or token["tab"]
            decimals = int(token["decimals"] or 0) if kind == "F" else 0
            steps.append(Step(kind, repeat, int(token["width"] or token["column"] or 1), decimals))
        if size > MAX_STEPS:
            raise _fault(text, f"with its repeats it may have {MAX_STEPS:,} descriptors at most")
    if len(groups) > 1:
        raise _fault(text, "a bracket is not closed")
    return groups[0][1]


def _tokens(text: str) -> Iterator[re.Match[str]]:
    # Fortran ignores blanks, but "6A1 45A1" must not become one field of width 145.
    if re.search(r"[0-9]\s+[0-9]", text):
        raise _fault(text, "two numbers stand side by side. Put a comma between descriptors")
    packed, position, after_number = "".join(text.split()).upper(), 0, False
    while position < len(packed):
        token = _TOKEN.match(packed, position)
        if not token or (after_number and token[0] not in (",", ")", "/")):
            problem = f"it cannot be read from {packed[position:][:12]!r} on"
            raise _fault(text, f"{problem}. Use Aw, Iw, Fw.d, nX, Tn, TLn, TRn and /, with commas between")
        yield token
        position, after_number = token.end(), token[0][-1].isdigit()


def _place(steps: list[Step], text: str) -> tuple[list[tuple[Step, list[Field]]], list[int]]:
    """Each reading descriptor with its fields, and how far the format goes on each line."""
    reads, extents, column = [], [0], 0
    for step in steps:
        if step.kind == "/":
            extents, column = extents + [0] * step.repeat, 0
        elif step.kind in ("T", "TL"):
            column = step.width - 1 if step.kind == "T" else max(0, column - step.width)
        else:
            start, column = column, column + step.repeat * step.width
            if step.kind in ("A", "I", "F"):
                starts = range(start, column, step.width)
                reads.append(
                    (step, [Field(len(extents) - 1, at, step.width, step.decimals) for at in starts])
                )
        extents[-1] = max(extents[-1], column)
        if column > MAX_COLUMNS or len(extents) > MAX_LINES:
            raise _fault(text, f"a record may have {MAX_LINES:,} lines of {MAX_COLUMNS:,} columns at most")
    return reads, extents


def _fault(text: str, problem: str) -> InputError:
    shown = text if len(text) <= 80 else f"{text[:77]}..."
    return InputError(f"The format {shown} cannot be used: {problem}.")
