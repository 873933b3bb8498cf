"""Group labels as numbers."""

import numpy as np
from numpy.typing import ArrayLike

from irt_core.arrays import Ints
from irt_core.errors import InputError

MAX_GROUPS = 1000


def numbered_groups(labels: ArrayLike, size: int) -> tuple[tuple[str, ...], Ints]:
    """The names in order of first appearance, and each examinee's place among them."""
    given = np.asarray(labels, dtype=object if isinstance(labels, list | tuple) else None)
    if given.shape != (size,):
        raise InputError(f"There are {given.size:,} group labels for {size:,} examinees. Give one each.")
    values = given.tolist()
    places = {label: place for place, label in enumerate(dict.fromkeys(values))}
    # NaN is the one value that differs from itself.
    if missing := [label for label in places if label is None or label != label]:
        raise InputError(f"Row {values.index(missing[0]) + 1} has no group. Give every examinee one.")
    if len(places) > MAX_GROUPS:
        raise InputError(
            f"There are {len(places):,} groups; the limit is {MAX_GROUPS:,}. Is this the group column?"
        )
    return tuple(str(label) for label in places), np.fromiter(map(places.__getitem__, values), np.intp, size)
