"""What `score` can be told, and what it returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from irt_core.arrays import Floats, Ints
from irt_core.covariance import ItemCovariance
from irt_core.errors import InputError
from irt_core.quadrature import Population, Quadrature

Method = Literal["eap", "map", "ml", "wle", "eapsum", "tcc"]
ExtremeRule = Literal["adjust_total", "adjust_weakest", "bound"]
STATUSES = ("ok", "no_responses", "all_highest", "all_lowest", "at_bound")


@dataclass(frozen=True)
class Extremes:
    """How "ml" and "tcc" give a finite score where the data give none.

    adjust_total    the ability whose expected total is `amount` inside the range of expected totals
    adjust_weakest  the estimate after moving the response to the item of lowest slope by `amount`
    bound           the end of `Scoring.bounds`
    """

    rule: ExtremeRule = "adjust_total"
    # None is 0.3 for adjust_total and 0.5 for adjust_weakest.
    amount: float | None = None

    def __post_init__(self) -> None:
        if self.rule not in get_args(ExtremeRule):
            raise InputError(f"The rule for extreme scores is one of {', '.join(get_args(ExtremeRule))}.")
        if not 0 < self.adjustment < 1:
            raise InputError(f"Extreme scores are moved by a fraction of a point, not by {self.amount}.")

    @property
    def adjustment(self) -> float:
        return self.amount if self.amount is not None else 0.5 if self.rule == "adjust_weakest" else 0.3


@dataclass(frozen=True, eq=False)
class Scoring:
    # One population for everybody, or one per group, matched by name to `groups`, a label per examinee.
    prior: Population | Sequence[Population] = field(default_factory=Population)
    groups: ArrayLike | None = None
    # For "eap", "eapsum" and plausible values. None refines the default grid for each examinee as needed.
    quadrature: Quadrature | None = None
    # The range that "map", "ml", "wle" and "tcc" search.
    bounds: tuple[float, float] = (-10.0, 10.0)
    extremes: Extremes = field(default_factory=Extremes)
    # The information behind the standard errors of "map", "ml" and "wle".
    information: Literal["expected", "observed"] = "expected"
    # With it, standard errors include the uncertainty of the item parameters.
    covariance: ItemCovariance | None = None
    # Answer options, which set the credit for a credited omit.
    options: ArrayLike = 5
    threads: int | None = None

    def __post_init__(self) -> None:
        if not -50 <= self.bounds[0] < self.bounds[1] <= 50:
            raise InputError(f"The bounds must run upward within -50 to 50, not {self.bounds}.")
        if self.information not in ("expected", "observed"):
            raise InputError(f"information is 'expected' or 'observed', not {self.information!r}.")


@dataclass(frozen=True, eq=False)
class Scores:
    """One entry per examinee, in input order. Theta and se are NaN only with the status "no_responses"."""

    theta: Floats
    se: Floats
    n_items: Ints
    # Positions in STATUSES.
    status_codes: Ints = field(repr=False)
    method: str

    @property
    def status(self) -> NDArray[np.str_]:
        return np.array(STATUSES)[self.status_codes]
