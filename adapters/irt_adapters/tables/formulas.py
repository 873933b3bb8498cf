"""Keeping text such as =cmd() from being run by a spreadsheet, in a way that can be undone exactly."""

import polars as pl

_FORMULA = r"(?s)^('*(?:[=@\t\r]|[+-].*[^0-9.]))"


def guarded(text: pl.Expr) -> pl.Expr:
    """With an apostrophe before a formula. Signed numbers, and a sign alone, are harmless and stay."""
    return text.str.replace(_FORMULA, "'${1}")


def unguarded(text: pl.Expr) -> pl.Expr:
    return text.str.replace(_FORMULA.replace("^", "^'", 1), "${1}")
