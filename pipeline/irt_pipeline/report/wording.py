"""Numbers and codes as the report prints them."""

import re
from dataclasses import asdict
from math import isnan

from irt_core.calibration.priors import Prior


def decimal(value: float | None, places: int = 3, runaway: float = 1e5) -> str:
    """Empty for a missing value. A runaway estimate gets an exponent, so that its column stays narrow."""
    if value is None or isnan(value):
        return ""
    return f"{value:z,.{places}f}" if abs(value) < runaway else f"{value:.2e}"


def cell(value: object) -> str:
    if value is None or isinstance(value, float):
        return decimal(value)
    return f"{value:,}" if isinstance(value, int) else str(value)


def evidence(value: float, beside: float | None = None) -> str:
    """A flag's value or threshold, which may be a count, a slope or a tiny distance.

    It gets more digits where it would look equal to the number `beside` it.
    """
    digits = 5 if beside is not None and f"{value:.3g}" == f"{beside:.3g}" else 3
    return f"{value:z,.0f}" if 1000 <= abs(value) < 1e9 else f"{value:z.{digits}g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}" if count else f"no {noun}s"


def distribution(prior: Prior) -> str:
    numbers = ", ".join(f"{name} {value:.4g}" for name, value in asdict(prior).items() if name != "floating")
    return f"{type(prior).__name__}({numbers}){', centre estimated' if prior.floating else ''}"


def heading(code: str) -> str:
    return re.sub(r"\bdif\b", "DIF", code[:1].upper() + code[1:].replace("_", " "))
