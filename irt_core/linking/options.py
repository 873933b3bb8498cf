"""What `link` can be told: how to find the constants, and which anchors to distrust."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

from irt_core.errors import InputError, listed
from irt_core.quadrature import Population

Method = Literal["mean_mean", "mean_geometric_mean", "mean_sigma", "haebara", "stocking_lord"]
Rule = Literal["combined", "robust_z", "displacement", "rmsd", "chi_square", "none"]

CURVE_METHODS: tuple[Method, ...] = ("haebara", "stocking_lord")


@dataclass(frozen=True, eq=False)
class Linking:
    """How the constants are found."""

    method: Method = "stocking_lord"
    # Whether the curve methods compare the forms on both scales, and not on the base scale alone.
    symmetric: bool = False
    # Weights the abilities at which curves are compared. A histogram gives any nodes and weights.
    population: Population = field(default_factory=Population)
    # The items that may be anchors; None means every item that the forms share.
    anchors: Sequence[str] | None = None
    exclude: Sequence[str] = ()
    min_anchors: int = 3
    # Whether Haebara's criterion counts both answers to a two-category item. plink counts the right one.
    all_categories: bool = True

    def __post_init__(self) -> None:
        if self.method not in get_args(Method):
            raise InputError(
                f"There is no linking method {self.method!r}. Choose from {listed(get_args(Method))}."
            )
        if isinstance(self.anchors, str) or isinstance(self.exclude, str):
            raise InputError("anchors and exclude take a list of item names, not a single text.")
        if self.min_anchors < 1:
            raise InputError(f"min_anchors must be 1 or more, not {self.min_anchors}.")


@dataclass(frozen=True)
class Screening:
    """Which anchors are removed. Every statistic is reported, whatever the rule.

    "combined" removes an anchor whose change is large (by displacement or RMSD) and also more than
    noise (by Lord's chi-square, or by robust z where there are no standard errors).
    """

    rule: Rule = "combined"
    robust_z: float = 2.576
    # In the units of the base scale.
    displacement: float = 0.3
    # For two categories. It grows with the categories: 0.1 becomes 0.15, 0.225, 0.3, 0.375, ...
    rmsd: float = 0.1
    # The level of Lord's chi-square.
    significance: float = 0.01
    # Removal stops at this many anchors, or at this share of them if that is more.
    min_kept: int = 5
    min_share: float = 0.7
    # How robust z finds quartiles: by R's default, or by SAS's.
    quartiles: Literal["r", "sas"] = "r"

    def __post_init__(self) -> None:
        if self.rule not in get_args(Rule):
            raise InputError(
                f"There is no screening rule {self.rule!r}. Choose from {listed(get_args(Rule))}."
            )
        for name in ("robust_z", "displacement", "rmsd", "min_kept"):
            if not getattr(self, name) > 0:
                raise InputError(f"{name} must be above 0, not {getattr(self, name)}.")
        if not 0 < self.significance < 1:
            raise InputError(f"significance must lie between 0 and 1, not {self.significance}.")
        if not 0 <= self.min_share <= 1:
            raise InputError(f"min_share must be a proportion from 0 to 1, not {self.min_share}.")
        if self.quartiles not in ("r", "sas"):
            raise InputError(f"quartiles is 'r' or 'sas', not {self.quartiles!r}.")
