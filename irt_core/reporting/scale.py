"""A programme's rules for turning an ability into a reported score and level."""

import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from irt_core.arrays import Bools, Floats, Ints, frozen
from irt_core.errors import InputError, listed
from irt_core.reporting.rounding import round_half_up, round_up
from irt_core.scales import LinearScale

REPORT_STATUSES = ("ok", "blank", "no_responses", "too_few_answers", "raised_to_lowest", "lowered_to_highest")
NO_LEVEL = -1


@dataclass(frozen=True)
class Levels:
    """Performance levels from the lowest up. A reported score equal to a cut is in the higher level.

    A cut in theta is first put on the scale and rounded like any score.
    """

    names: tuple[str, ...]
    cuts: tuple[float, ...]
    metric: Literal["scale", "theta"] = "scale"

    def __post_init__(self) -> None:
        object.__setattr__(self, "names", tuple(self.names))
        object.__setattr__(self, "cuts", tuple(rising_cuts(self.cuts).tolist()))
        if self.metric not in ("scale", "theta"):
            raise InputError(f"The metric of the cuts is 'scale' or 'theta', not {self.metric!r}.")
        if not len(self.names) == len(set(self.names) - {""}) == len(self.cuts) + 1:
            raise InputError(
                f"The cuts make {len(self.cuts) + 1} levels, but the names are {listed(self.names)}. "
                "Give each level its own name, the lowest first."
            )


@dataclass(frozen=True)
class Attemptedness:
    """Fewer answers than `least_answered` earn no score. A blank paper earns `blank_score`, if set."""

    least_answered: int = 1
    blank_score: float | None = None

    def __post_init__(self) -> None:
        if not self.least_answered >= 1:
            raise InputError(f"least_answered must be 1 or more, not {self.least_answered}.")
        if self.blank_score is not None and not math.isfinite(self.blank_score):
            raise InputError(f"A blank paper's score must be a number or left out, not {self.blank_score}.")


@dataclass(frozen=True)
class ReportingScale:
    """Transform, round, clip, then assign the level, in that order."""

    line: LinearScale = field(default_factory=LinearScale)
    # Scores are multiples of this: 1 for whole numbers, 0.1 for one decimal, None for no rounding.
    step: float | None = 1.0
    lowest: float = -math.inf
    highest: float = math.inf
    # The largest standard error to report, in theta.
    theta_se_cap: float = math.inf
    levels: Levels | None = None
    attemptedness: Attemptedness | None = None

    def __post_init__(self) -> None:
        if self.step is not None and not 0 < self.step < math.inf:
            raise InputError(f"Scores are rounded to a positive step, such as 1, 0.1 or 5, not {self.step}.")
        if not self.lowest < self.highest:
            raise InputError(f"The lowest score, {self.lowest}, must be below the highest, {self.highest}.")
        if not self.theta_se_cap > 0:
            raise InputError(f"The cap on the standard error must be positive, not {self.theta_se_cap}.")
        cuts = self.cuts
        if (
            (cuts <= self.lowest).any()
            or (cuts > self.highest).any()
            or (np.diff(self.theta_cuts) <= 0).any()
        ):
            raise InputError(
                f"With cuts at {listed(cuts)} on the scale, some level holds no reportable score. Keep them "
                "above the lowest score, no higher than the highest, and at least a rounding step apart."
            )

    @property
    def cuts(self) -> Floats:
        """The cuts as reported scores."""
        if self.levels is None:
            return np.empty(0)
        given = np.array(self.levels.cuts)
        return self._rounded(given) if self.levels.metric == "theta" else given

    @property
    def theta_cuts(self) -> Floats:
        """The abilities at which the reported level changes, rounding included."""
        step = self.step
        return self.line.ability(self.cuts if step is None else round_up(self.cuts, step) - step / 2)

    def report(self, theta: ArrayLike, se: ArrayLike, answered: ArrayLike | None = None) -> "ReportedScores":
        """Reported scores from abilities, NaN for none, and their standard errors.

        An attemptedness rule needs `answered`: the items each examinee answered, not counting blanks.
        """
        abilities = np.array(theta, dtype=float).reshape(-1)
        errors = per_examinee(se, len(abilities), "standard errors")
        if np.isinf(abilities).any() or (errors < 0).any():
            raise InputError("Abilities must be finite, or NaN for none, and standard errors not negative.")
        rounded = self._rounded(abilities)
        score = np.clip(rounded, self.lowest, self.highest)
        blank, too_few = self._unattempted(abilities, answered)
        score[too_few] = np.nan
        if self.attemptedness is not None:
            score[blank] = self.attemptedness.blank_score
        unmeasured = blank | np.isnan(score)
        errors = np.where(unmeasured, np.nan, self.line.apply_to_se(np.minimum(errors, self.theta_se_cap)))
        levels = np.searchsorted(self.cuts, score, side="right")
        levels[np.isnan(score) | (self.levels is None)] = NO_LEVEL
        reasons = [blank, np.isnan(abilities), too_few, rounded < self.lowest, rounded > self.highest]
        statuses = np.select(reasons, range(1, len(REPORT_STATUSES))).astype(np.int8)
        return ReportedScores(
            frozen(score), frozen(errors), frozen(abilities), frozen(levels), frozen(statuses), self
        )

    def _rounded(self, theta: Floats) -> Floats:
        return round_half_up(self.line.apply(theta), self.step)

    def _unattempted(self, theta: Floats, answered: ArrayLike | None) -> tuple[Bools, Bools]:
        """Who gets the blank paper's score, and who answered too little to be measured."""
        rule, nobody = self.attemptedness, np.zeros(len(theta), dtype=bool)
        if rule is None:
            return nobody, nobody
        if answered is None:
            raise InputError(
                "This scale has an attemptedness rule. Give the number of items each one answered."
            )
        counts = per_examinee(answered, len(theta), "counts of answered items")
        if not (counts >= 0).all():
            raise InputError("Each count of answered items must be 0 or more.")
        # Someone with no ability was presented no item: that is an absence, not a blank paper.
        blank = nobody if rule.blank_score is None else (counts == 0) & ~np.isnan(theta)
        return blank, counts < rule.least_answered


@dataclass(frozen=True, eq=False)
class ReportedScores:
    """One entry per examinee, in input order. `score` and `se` are on the scale, or NaN for none."""

    score: Floats
    se: Floats
    # As given: neither rounded nor clipped.
    theta: Floats
    # Positions in the scale's level names, or NO_LEVEL.
    level_codes: Ints = field(repr=False)
    # Positions in REPORT_STATUSES.
    status_codes: Ints = field(repr=False)
    scale: ReportingScale = field(repr=False)

    @property
    def level_names(self) -> tuple[str, ...]:
        return self.scale.levels.names if self.scale.levels else ()

    @property
    def level(self) -> NDArray[np.str_]:
        """Empty where there is no score, or the scale has no levels."""
        return np.array([*self.level_names, ""])[self.level_codes]

    @property
    def status(self) -> NDArray[np.str_]:
        return np.array(REPORT_STATUSES)[self.status_codes]


def rising_cuts(cuts: ArrayLike) -> Floats:
    values = np.asarray(cuts, dtype=float).reshape(-1)
    if not (len(values) and np.isfinite(values).all() and (np.diff(values) > 0).all()):
        raise InputError(f"Give one or more finite cuts in rising order, not [{listed(values)}].")
    return values


def per_examinee(values: ArrayLike, examinees: int, what: str) -> Floats:
    array = np.asarray(values, dtype=float).reshape(-1)
    if len(array) != examinees:
        raise InputError(f"There are {len(array):,} {what} for {examinees:,} abilities. Give one for each.")
    return array
