"""The items that two forms share, checked for use as anchors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from irt_core.arrays import Bools, Floats
from irt_core.errors import InputError, listed
from irt_core.items import Items
from irt_core.linking.estimates import Estimates
from irt_core.linking.landmarks import Landmarks
from irt_core.linking.options import Linking

# Difficulties run backward beyond doubt when their rank correlation is this many errors below 0.
_REVERSED_Z = 1.96


@dataclass(frozen=True, eq=False)
class Anchors:
    """The same items in the same order, as each of two forms estimated them."""

    forms: tuple[Estimates, Estimates]
    base: Items
    new: Items
    # Common items that are not anchors, with the reason.
    left_out: Mapping[str, str]

    @property
    def names(self) -> tuple[str, ...]:
        return self.base.names

    def __len__(self) -> int:
        return len(self.base)

    @cached_property
    def landmarks(self) -> tuple[Landmarks, Landmarks]:
        return Landmarks.of(self.base), Landmarks.of(self.new)

    @cached_property
    def fixed_slope(self) -> float | None:
        """A, where Rasch anchors settle it: 1, unless the forms wrote them with different D."""
        unit = self.base.stack(lambda family: family.model.slope_rule == "unit") > 0
        base, new = self.landmarks
        return float(new.slopes[unit].sum() / base.slopes[unit].sum()) if unit.any() else None

    def rough_constants(self) -> tuple[float, float]:
        """A start for the curve methods that a flat item's wild difficulty cannot spoil."""
        base, new = self.landmarks
        A = self.fixed_slope or np.abs(new.slopes).sum() / np.abs(base.slopes).sum()
        weights = np.minimum(np.abs(base.slopes), np.abs(new.slopes) / A) ** 2
        return float(A), float(weights @ (base.locations - A * new.locations) / weights.sum())

    def named(self, chosen: Bools) -> tuple[str, ...]:
        return tuple(self.names[j] for j in np.flatnonzero(chosen).tolist())

    def check(self, minimum: int) -> None:
        """Refuse anchors that cannot carry a link on their own."""
        between = f"{self.forms[0].name} and {self.forms[1].name}"
        if len(self) < minimum:
            reasons = listed(f"{name} ({reason})" for name, reason in self.left_out.items())
            raise InputError(
                f"Too few anchors: {between} share {len(self)} usable items "
                f"({listed(self.names) or 'none'}), and a link needs {minimum}. "
                f"{f'Left out: {reasons}. ' if reasons else ''}"
                "Check that common items have the same name in both, or lower min_anchors."
            )
        if reversal := self._reversal():
            raise InputError(
                f"The slope constant A would not be positive: the {reversal} of {listed(self.names)} run in "
                f"opposite directions in {between}. Check the scoring keys and the signs of the parameters."
            )

    def _reversal(self) -> str | None:
        width = max(family.params.shape[1] for family in self.base.families)
        base, new = (_working_slopes(items, width) for items in (self.base, self.new))
        if (base * new).sum() <= 0:
            return "slopes"
        first, second = (_centred_ranks(landmarks.locations) for landmarks in self.landmarks)
        spread = np.sqrt((first @ first) * (second @ second))
        return "difficulties" if first @ second * np.sqrt(len(self) - 1) < -_REVERSED_Z * spread else None


def _working_slopes(items: Items, width: int) -> Floats:
    return items.stack(lambda f: f.model.stretch(f.params) @ np.eye(f.params.shape[1], width), width)


def _centred_ranks(values: Floats) -> Floats:
    ordered = np.sort(values)
    return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right") - len(values)) / 2


def check_names(linking: Linking, forms: Sequence[Estimates]) -> None:
    """A misspelt name must not pass for an instruction that was followed."""
    known = [set(form.items.names) for form in forms]
    if absent := [name for name in linking.anchors or () if sum(name in names for names in known) < 2]:
        raise InputError(f"The anchors {listed(absent)} are not common to two forms. Check the item names.")
    if absent := [name for name in linking.exclude if not any(name in names for names in known)]:
        raise InputError(f"{listed(absent)} cannot be excluded, as no form has them. Check the item names.")


def match_anchors(base: Estimates, new: Estimates, linking: Linking) -> Anchors:
    """The usable common items, in the order of the new form."""
    allowed = set(base.items.names).intersection(
        new.items.names if linking.anchors is None else linking.anchors
    )
    common = [name for name in new.items.names if name in allowed]
    faults = _unusable(new) | _unusable(base) | dict.fromkeys(linking.exclude, "excluded on request")
    kinds = [_kinds(form.items) for form in (base, new)]
    for name in allowed.intersection(common, {*base.items.collapse, *new.items.collapse}) - faults.keys():
        first, second = (
            tuple(form.items.collapse.get(name, range(kind[name][1])))
            for form, kind in zip((base, new), kinds, strict=True)
        )
        if first != second:
            faults[name] = f"scores are collapsed as {first} in {base.name} but {second} in {new.name}"
    names = [name for name in common if name not in faults]
    if unlike := [name for name in names if kinds[0][name] != kinds[1][name]]:
        details = listed(
            "{} ({} with {} categories, against {} with {})".format(n, *kinds[0][n], *kinds[1][n])
            for n in unlike
        )
        raise InputError(
            f"Anchors differ in model or number of categories between {base.name} and {new.name}: {details}. "
            "Calibrate them alike in both forms, or exclude them from the link. Items typed by hand may "
            "only need their model named."
        )
    left_out = {name: faults[name] for name in common if name in faults}
    return Anchors((base, new), base.items.select(names), new.items.select(names), left_out)


def _kinds(items: Items) -> dict[str, tuple[str, int]]:
    return dict(zip(items.names, zip(items.models, items.n_categories.tolist(), strict=True), strict=True))


def _unusable(form: Estimates) -> dict[str, str]:
    items = form.items
    causes = {
        f"set aside in {form.name}": np.flatnonzero(~items.usable),
        f"no slope in {form.name}": np.flatnonzero(
            items.stack(lambda family: ~family.model.stretch(family.params).any(axis=1))
        ),
        "continuous items have no category curves": np.flatnonzero(
            items.stack(lambda family: not family.model.categorical)
        ),
    }
    return {items.names[j]: cause for cause, positions in causes.items() for j in positions}
