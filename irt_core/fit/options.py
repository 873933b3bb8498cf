"""What `diagnose` can be told."""

from dataclasses import dataclass

from irt_core.errors import InputError

_LONGEST_M2 = 100


@dataclass(frozen=True)
class Diagnosing:
    # The longest form that gets M2 or C2, whose cost grows as the sixth power of the length.
    m2_items: int = 40
    # How many pairs of items are listed with their Q3.
    worst_pairs: int = 50
    # For the halves of the dimensionality check, and for any subsample.
    seed: int = 0
    # None uses every core. The result does not depend on it.
    threads: int | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.m2_items <= _LONGEST_M2:
            raise InputError(f"m2_items must lie between 0 and {_LONGEST_M2}, not {self.m2_items}.")
        if self.worst_pairs < 1:
            raise InputError(f"worst_pairs must be 1 or more, not {self.worst_pairs}.")
        if self.seed < 0:
            raise InputError(f"The seed must be 0 or more, not {self.seed}.")
