"""The [diagnostics] section: which checks run, and the threshold of each flag."""

from typing import Annotated

from pydantic import Field

from irt_core import InputError
from irt_core.classical import AlignmentRules, DifRules, KeyRules
from irt_core.fit import Diagnosing
from irt_pipeline.settings.base import Buildable

_Positive = Annotated[float, Field(gt=0)]
_Share = Annotated[float, Field(ge=0, le=1)]


class DiagnosticsSection(Buildable):
    # The checks before calibration, and those after it.
    screen: bool = True
    fit: bool = True
    # A column of groups that are compared for DIF, and play no part in calibration or scoring.
    dif_group: str | None = None
    dif_reference: str | None = None

    lowest_proportion: _Share = 0.19
    highest_proportion: _Share = 0.96
    lowest_item_rest: float = Field(default=0.2, ge=-1, le=1)
    lowest_alpha: _Share = 0.8
    most_blank_papers: _Share = 0.005

    rival_correlation: _Share = KeyRules.rival_correlation
    rival_lead: _Share = KeyRules.rival_lead
    working_correlation: _Share = KeyRules.working_correlation
    lead_change: _Positive = KeyRules.lead_change
    key_drop: _Positive = KeyRules.drop
    shift_evidence: _Positive = AlignmentRules.evidence

    moderate_delta: _Positive = DifRules.moderate_delta
    large_delta: _Positive = DifRules.large_delta
    moderate_effect: _Positive = DifRules.moderate_effect
    large_effect: _Positive = DifRules.large_effect
    dif_significance: float = Field(default=DifRules.significance, gt=0, lt=1)
    purify: bool = DifRules.purify

    # Logistic, with D = 1. Such an item's odds of a right answer barely triple from theta -2 to 2.
    lowest_slope: float = Field(default=0.3, ge=0)
    # Distances from the nearest group's mean, in its standard deviations. One threshold may lie far out
    # merely because its category is rare, so it gets more room than the item as a whole.
    farthest_difficulty: _Positive = 4.0
    farthest_threshold: _Positive = 10.0
    # For slopes (logistic, D = 1) and for difficulties: the 95% interval then spans most of the usual range.
    largest_error: _Positive = 1.0
    fewest_responses: int = Field(default=100, ge=0)

    largest_rmsd: _Positive = 0.1
    largest_q3: _Share = 0.2
    largest_separation: _Positive = 0.05
    # Between two groups' curves, as a share of the item's points.
    largest_curve_gap: _Positive = 0.1
    m2_items: int = Diagnosing.m2_items

    def build(self) -> tuple[KeyRules, AlignmentRules, DifRules]:
        if self.lowest_proportion >= self.highest_proportion:
            raise InputError("lowest_proportion must be below highest_proportion.")
        if self.dif_group and not self.screen:
            raise InputError("dif_group needs screen, which makes the test.")
        if self.dif_reference is not None and not self.dif_group:
            raise InputError("dif_reference needs dif_group (--dif-group).")
        Diagnosing(m2_items=self.m2_items)
        return (
            KeyRules(
                rival_correlation=self.rival_correlation,
                rival_lead=self.rival_lead,
                working_correlation=self.working_correlation,
                lead_change=self.lead_change,
                drop=self.key_drop,
            ),
            AlignmentRules(evidence=self.shift_evidence),
            DifRules(
                moderate_delta=self.moderate_delta,
                large_delta=self.large_delta,
                moderate_effect=self.moderate_effect,
                large_effect=self.large_effect,
                significance=self.dif_significance,
                purify=self.purify,
            ),
        )
