"""The [diagnostics] section: which checks run, and the threshold of each flag."""

from typing import Annotated

from pydantic import Field

from irt_pipeline.settings.base import Section

_Positive = Annotated[float, Field(gt=0)]


class DiagnosticsSection(Section):
    # Logistic, with D = 1. Such an item's odds of a right answer barely triple from theta -2 to 2.
    lowest_slope: float = Field(default=0.3, ge=0)
    # Distances from the nearest group's mean, in its standard deviations. One threshold may lie far out
    # merely because its category is rare, so it gets more room than the item as a whole.
    farthest_difficulty: _Positive = 4.0
    farthest_threshold: _Positive = 10.0
    # For slopes (logistic, D = 1) and for difficulties: the 95% interval then spans most of the usual range.
    largest_error: _Positive = 1.0
    fewest_responses: int = Field(default=100, ge=0)
