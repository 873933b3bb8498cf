"""Matching names that people typed."""

from collections.abc import Sequence

# Other headings for the column `item`, as `Table.like` matches them.
ITEM = "(?:item|question)(?:id|no|nr|number|code|name)?"


def folded(name: str) -> str:
    return name.strip().casefold()


def positions(names: Sequence[str], among: Sequence[str]) -> list[int | None]:
    """Where each name stands: as it is spelt, or else in another letter case if only one name fits."""
    exact = {name: position for position, name in enumerate(among)}
    loose: dict[str, int | None] = {}
    for position, name in enumerate(among):
        loose[folded(name)] = None if folded(name) in loose else position
    return [exact.get(name, loose.get(folded(name))) for name in names]
