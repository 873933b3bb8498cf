"""The one exception for input that the user can mend."""

from collections.abc import Iterable


class InputError(ValueError):
    """Bad data or settings. The message names the cause and a remedy; retrying cannot help."""


def listed(names: Iterable[object], most: int = 8) -> str:
    """Names for a message, cut short when there are many."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest
