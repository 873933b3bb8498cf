"""The check that every set of thresholds makes of itself."""

import math
from dataclasses import dataclass, fields

from irt_core.errors import InputError


@dataclass(frozen=True)
class Rules:
    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            kind = "number" if field.type is float else "whole number"
            if not (isinstance(value, int | float if field.type is float else int) and 0 <= value < math.inf):
                raise InputError(f"{field.name} must be a {kind} of 0 or more, not {value!r}.")
