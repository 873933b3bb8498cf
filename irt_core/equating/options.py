"""What `equate` can be told."""

from dataclasses import dataclass, field

from irt_core.equating.presmoothing import LogLinear
from irt_core.errors import InputError
from irt_core.linking import Constants, Link
from irt_core.quadrature import Population


@dataclass(frozen=True, eq=False)
class IrtEquating:
    # From the new form's scale to the base form's. None takes both as on one scale already.
    link: Link | Constants | None = None
    # For "observed_score": each form's group on that form's own scale, and the new group's part in their mix.
    new_population: Population = field(default_factory=Population)
    base_population: Population = field(default_factory=Population)
    new_weight: float = 0.5

    def __post_init__(self) -> None:
        _check_weight(self.new_weight)


@dataclass(frozen=True)
class ClassicalEquating:
    # The new form's group's part in the synthetic population. None is its share of the examinees.
    new_weight: float | None = None
    presmoothing: LogLinear | None = None

    def __post_init__(self) -> None:
        if self.new_weight is not None:
            _check_weight(self.new_weight)


def _check_weight(weight: float) -> None:
    if not 0 <= weight <= 1:
        raise InputError(f"new_weight is a share from 0 to 1, not {weight}.")
