"""The [scale] section: how abilities are reported."""

import math

from pydantic import Field, model_validator

from irt_core import InputError
from irt_core.reporting import Attemptedness, Levels, ReportingScale
from irt_core.scales import NAMED_SCALES, LinearScale
from irt_pipeline.settings.base import Buildable
from irt_pipeline.settings.values import Listed

_LINE_KEYS = ("name", "slope", "intercept", "points")


class ScaleSection(Buildable):
    name: str | None = None
    slope: float | None = None
    intercept: float | None = None
    # Two pairs of theta and score.
    points: tuple[tuple[float, float], tuple[float, float]] | None = None
    step: float | None = None
    lowest: float | None = None
    highest: float | None = None
    theta_se_cap: float | None = None
    cuts: Listed[float] = ()
    theta_cuts: Listed[float] = ()
    levels: Listed[str] = ()
    least_answered: int | None = Field(default=None, ge=1)
    blank_score: float | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: object) -> object:
        """--scale gives `line`, which replaces a file's line and leaves its other rules in force."""
        section = {"line": value} if isinstance(value, str) else value
        if not (isinstance(section, dict) and isinstance(line := section.get("line"), str)):
            return section
        rules = {key: entry for key, entry in section.items() if key not in ("line", *_LINE_KEYS)}
        parts = line.split(",")
        return rules | ({"slope": parts[0], "intercept": parts[1]} if len(parts) == 2 else {"name": line})

    def build(self) -> ReportingScale:
        attempts = self.least_answered is not None or self.blank_score is not None
        return ReportingScale(
            line=self._line(),
            step=self.step,
            lowest=-math.inf if self.lowest is None else self.lowest,
            highest=math.inf if self.highest is None else self.highest,
            theta_se_cap=math.inf if self.theta_se_cap is None else self.theta_se_cap,
            levels=self._levels(),
            attemptedness=Attemptedness(self.least_answered or 1, self.blank_score) if attempts else None,
        )

    def _line(self) -> LinearScale:
        match self.name, self.slope, self.intercept, self.points:
            case None, None, None, None:
                return LinearScale()
            case str(name), None, None, None if name in NAMED_SCALES:
                return NAMED_SCALES[name]
            case None, float(slope), float(intercept), None:
                return LinearScale(slope, intercept)
            case None, None, None, (first, second):
                return LinearScale.through(first, second)
        raise InputError(
            f"Give a scale either a name ({', '.join(NAMED_SCALES)}), a slope and an intercept, "
            "or two points, as in points = [[-1, 400], [1, 600]]."
        )

    def _levels(self) -> Levels | None:
        if self.cuts and self.theta_cuts:
            raise InputError("Give the cuts either on the scale (cuts) or in theta (theta_cuts), not both.")
        if not (cuts := self.cuts or self.theta_cuts):
            if self.levels:
                raise InputError("Levels need the scores at which they begin. Give cuts or theta_cuts.")
            return None
        names = self.levels or tuple(f"Level {number}" for number in range(1, len(cuts) + 2))
        return Levels(names, cuts, "scale" if self.cuts else "theta")


def reporting_scale(section: ScaleSection | None) -> ReportingScale:
    """Without a [scale], theta is reported as it is."""
    return (section or ScaleSection()).build()
