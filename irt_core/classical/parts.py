"""The examinees divided into batches, forms or groups."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from irt_core.arrays import Floats, Ints
from irt_core.errors import InputError, listed
from irt_core.groups import numbered_groups

# A set of items counts as a form when it is among the commonest, and this many examinees got just that set.
_MOST_FORMS = 200
_FEWEST_ON_A_FORM = 30


@dataclass(frozen=True, eq=False)
class Parts:
    names: tuple[str, ...]
    # Each examinee's place among the names.
    places: Ints

    @classmethod
    def labelled(cls, labels: ArrayLike | None, size: int, kind: str) -> "Parts":
        if labels is None:
            return cls(("all",), np.zeros(size, np.int16))
        try:
            names, places = numbered_groups(labels, size)
        except InputError as error:
            raise InputError(f"The {kind} labels do not group the examinees. {error}") from None
        return cls(names, places.astype(np.int16))

    @classmethod
    def of_patterns(cls, patterns: Floats) -> "Parts":
        """Forms "1", "2", ... in order of appearance, and "other", from a key to each examinee's items."""
        _, first, places, sizes = np.unique(
            patterns, return_index=True, return_inverse=True, return_counts=True
        )
        common = np.argsort(-sizes, kind="stable")[:_MOST_FORMS]
        common = common[sizes[common] >= min(_FEWEST_ON_A_FORM, len(patterns))]
        numbers = np.full(len(sizes), len(common), np.int16)
        numbers[common[np.argsort(first[common])]] = np.arange(len(common))
        names = [str(number + 1) for number in range(len(common))] + ["other"] * (len(common) < len(sizes))
        return cls(tuple(names), numbers[places])

    def __len__(self) -> int:
        return len(self.names)

    def rows(self) -> list[Ints]:
        """The examinees of each part."""
        return np.split(np.argsort(self.places, kind="stable"), np.cumsum(np.bincount(self.places))[:-1])

    def sums(self, values: Floats | None = None) -> Floats:
        return np.bincount(self.places, values, len(self)).astype(float)


def checked_layouts(layouts: Mapping[str, ArrayLike], forms: Sequence[str], items: int) -> dict[str, Ints]:
    """Each form's item numbers in the order of its columns."""
    orders = {str(form): np.asarray(order) for form, order in layouts.items()}
    if absent := [form for form in forms if form not in orders]:
        raise InputError(f"There is no layout for form {listed(absent)}. Give every form one, or none.")
    for form, order in orders.items():
        numbers = order.ndim == 1 and order.dtype.kind in "iu" and order.size > 0
        if not numbers or order.min() < 0 or order.max() >= items or len(np.unique(order)) < len(order):
            raise InputError(f"The layout of form {form} must list items from 0 to {items - 1}, each once.")
    return orders
