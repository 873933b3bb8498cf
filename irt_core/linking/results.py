"""What `link` returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from irt_core.arrays import Floats, frozen
from irt_core.covariance import ItemCovariance
from irt_core.errors import InputError
from irt_core.items import Items
from irt_core.linking.constants import Constants
from irt_core.linking.drift import Drift
from irt_core.linking.estimates import Estimates
from irt_core.linking.options import Linking, Screening
from irt_core.linking.pair import Pair
from irt_core.linking.screening import Removal


@dataclass(frozen=True, eq=False)
class Jackknife:
    """The error that comes from the choice of anchors."""

    # The constants without each anchor in turn.
    without: Mapping[str, Constants] = field(repr=False)
    covariance: Floats = field(repr=False)
    se_A: float
    se_B: float


@dataclass(frozen=True, eq=False)
class Link:
    """A new form on the scale of a base form. `items`, the Jacobians and the errors follow `screened`."""

    # By method, from all the anchors. A method that fails on them is absent, and named in `warnings`.
    constants: Mapping[str, Constants]
    # By the chosen method, from the anchors that screening kept.
    screened: Constants
    items: Items = field(repr=False)
    # Common items that could not be anchors, with the reason.
    left_out: Mapping[str, str]
    removals: tuple[Removal, ...]
    # Every anchor's statistics under the screened link, and under the link from all anchors.
    drift: Drift = field(repr=False)
    unscreened_drift: Drift = field(repr=False)
    # Anchors that fail the screening rule, but were kept because of the floor.
    held: tuple[str, ...]
    warnings: tuple[str, ...]
    linking: Linking = field(repr=False)
    screening: Screening = field(repr=False)
    _pair: Pair = field(repr=False)

    @property
    def A(self) -> float:
        return self.screened.A

    @property
    def B(self) -> float:
        return self.screened.B

    @property
    def anchors(self) -> tuple[str, ...]:
        return self._pair.anchors.names

    @property
    def kept(self) -> tuple[str, ...]:
        return self._pair.anchors.named(self.drift.kept)

    @property
    def shift_only(self) -> bool:
        """Whether Rasch anchors settled A, so that only B was estimated."""
        return self._pair.anchors.fixed_slope is not None

    @property
    def base_jacobian(self) -> Floats:
        """The derivatives (2, n) of A and B in `parameter_labels(base)`."""
        return self.screened.jacobians[self._pair.anchors.forms[0].name]

    @property
    def new_jacobian(self) -> Floats:
        """The derivatives (2, n) of A and B in `parameter_labels(new)`, on the new form's own scale."""
        return self.screened.jacobians[self._new.name]

    @cached_property
    def item_covariance(self) -> ItemCovariance | None:
        """Of `items`, the error of the link included. None where the constants have no covariance."""
        return self.screened.linked_covariance(self._new.name)

    def jackknife(self) -> Jackknife:
        """The screened link found again without each kept anchor in turn."""
        kept, names = self.drift.kept, self.anchors
        if kept.sum() < 2:
            raise InputError(f"A jackknife needs two anchors or more, and the link has only {self.kept[0]}.")
        without = {
            names[j]: self._pair.constants(kept & (np.arange(len(kept)) != j), self.screened)
            for j in np.flatnonzero(kept)
        }
        estimates = np.array([(constants.A, constants.B) for constants in without.values()])
        covariance = (len(estimates) - 1) * np.cov(estimates.T, bias=True)
        return Jackknife(without, frozen(covariance), *np.sqrt(np.diag(covariance)).tolist())

    @property
    def _new(self) -> Estimates:
        return self._pair.anchors.forms[1]


def warnings_of(links: Mapping[tuple[str, str], Link]) -> tuple[str, ...]:
    """The warnings of links held by (from, to), each under the names of its forms."""
    return tuple(f"{new} to {base}: {text}" for (new, base), link in links.items() for text in link.warnings)
