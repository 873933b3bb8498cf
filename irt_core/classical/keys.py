"""The answer key as a score for each item and slot."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from irt_core.arrays import Bools, Floats, Ints
from irt_core.classical.cells import FIRST_OPTION
from irt_core.errors import InputError
from irt_core.responses import MAX_CATEGORIES

# For each item its right option, several right options, or None if its responses are scores already.
Key = Sequence[int | Collection[int] | None] | Ints


def slot_scores(key: Key | None, names: Sequence[str], slots: int) -> tuple[Floats, Bools]:
    """(items, slots or more) of scores, and which items have a key."""
    entries = [None] * len(names) if key is None else list(key)
    if len(entries) != len(names):
        raise InputError(f"The key has {len(entries):,} entries for {len(names):,} items. Give one each.")
    right = [_right_options(entry, name) for entry, name in zip(entries, names, strict=True)]
    # A key may name an option that nobody chose.
    slots = max(slots, FIRST_OPTION + 1 + max(max(options, default=0) for options in right))
    keyed = np.array([bool(options) for options in right])
    scores = np.outer(~keyed, np.maximum(np.arange(slots) - FIRST_OPTION, 0.0))
    for item, options in enumerate(right):
        for option in options:
            scores[item, FIRST_OPTION + option] = 1
    return scores, keyed


def _right_options(entry: object, name: str) -> list[int]:
    options: list[Any] = [] if entry is None else list(entry) if isinstance(entry, Collection) else [entry]
    if not all(isinstance(option, int | np.integer) and 0 <= option < MAX_CATEGORIES for option in options):
        raise InputError(
            f"The key to {name} is {entry!r}. Give option numbers from 0 to {MAX_CATEGORIES - 1}, "
            "or None for an item that is scored already."
        )
    return [int(option) for option in options]
