"""What a psychometrician should look at in a calibration, and what to do about it."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass
from typing import Literal, get_args

import polars as pl

from irt_core import Calibration, StandardErrors

Severity = Literal["serious", "warning", "note"]


@dataclass(frozen=True)
class Flag:
    """`item` is None for a flag on the whole run; `value` and `threshold` where no number lies behind it."""

    code: str
    severity: Severity
    item: str | None
    value: float | None
    threshold: float | None
    message: str


def calibration_flags(calibration: Calibration, errors: StandardErrors | None) -> list[Flag]:
    """Every flag that the estimates raise, the most serious first."""
    flags = [Flag("set_aside", "serious", k, None, None, v.message) for k, v in calibration.set_aside.items()]
    if not calibration.converged:
        flags.insert(
            0, Flag("not_converged", "serious", None, calibration.distance, None, calibration.verdict)
        )
    return flags


def most_serious_first(flags: Iterable[Flag]) -> list[Flag]:
    return sorted(flags, key=lambda flag: get_args(Severity).index(flag.severity))


def flags_frame(flags: Iterable[Flag]) -> pl.DataFrame:
    """The rows of flags.csv."""
    text, number = pl.String, pl.Float64
    schema = {
        "code": text,
        "severity": text,
        "item": text,
        "value": number,
        "threshold": number,
        "message": text,
    }
    return pl.DataFrame([astuple(flag) for flag in most_serious_first(flags)], schema, orient="row")
