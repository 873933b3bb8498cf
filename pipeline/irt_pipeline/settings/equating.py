"""The [equating] section: raw-to-scale tables."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from irt_core import InputError
from irt_core.equating import EQUATING_METHODS, ClassicalEquating, LogLinear
from irt_pipeline.settings.base import Buildable, Seed
from irt_pipeline.settings.values import Listed, Location


class EquatingSection(Buildable):
    # The items of each form. A calibration tabulates them all; `equate` reads "base" and "new".
    forms: dict[str, Annotated[Listed[str], Field(min_length=1)]] = {}
    table: Literal["tcc", "eapsum"] = "tcc"

    # The rest are for `equate` alone.
    method: str = "true_score"
    same_scale: bool = False
    base_table: Location | None = None
    new_weight: float | None = None

    base_key: Location | None = None
    base_layout: Location | None = None
    # With it, the files hold totals in place of responses.
    highest: dict[Literal["base", "new", "anchor"], Annotated[int, Field(ge=1, le=10_000)]] = {}
    external_anchor: bool = False
    # The moments kept of the total, then of the anchor, then the two of `LogLinear.cross`.
    presmoothing: Listed[int] = ()
    bootstrap: int = Field(default=0, ge=0, le=100_000)
    seed: Seed = 0

    @field_validator("method")
    @classmethod
    def _is_a_method(cls, name: str) -> str:
        if name not in EQUATING_METHODS:
            raise InputError(f"There is no method {name!r}. Choose from {', '.join(EQUATING_METHODS)}.")
        return name

    def build(self) -> ClassicalEquating:
        match self.presmoothing:
            case ():
                model = None
            case (degree,):
                model = LogLinear(degree, degree)
            case (degree, anchor_degree):
                model = LogLinear(degree, anchor_degree)
            case (degree, anchor_degree, first, second):
                model = LogLinear(degree, anchor_degree, (first, second))
            case _:
                raise InputError("presmoothing takes one, two or four degrees, as in 4 or 6,4 or 6,4,2,2.")
        return ClassicalEquating(self.new_weight, model)
