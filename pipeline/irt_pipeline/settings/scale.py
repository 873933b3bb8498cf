"""The [scale] section: how abilities are reported."""

from pydantic import (
    model_validator,
)

from irt_core import InputError
from irt_core.scales import NAMED_SCALES, LinearScale
from irt_pipeline.settings.base import Buildable
from irt_pipeline.settings.values import (
    split,
)


class ScaleSection(Buildable):
    name: str | None = None
    slope: float | None = None
    intercept: float | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: object) -> object:
        if isinstance(value, str) and isinstance(parts := split(value), list):
            return {"slope": parts[0], "intercept": parts[1]} if len(parts) == 2 else {"name": value}
        return value

    def build(self) -> LinearScale:
        if self.name and self.name in NAMED_SCALES and self.slope is None and self.intercept is None:
            return NAMED_SCALES[self.name]
        if self.name is None and self.slope is not None and self.intercept is not None:
            return LinearScale(self.slope, self.intercept)
        raise InputError(
            f"Give a scale either a name ({', '.join(NAMED_SCALES)}) or a slope and an intercept."
        )
