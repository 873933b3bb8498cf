"""What each text means as a response to each item: a score, or one of the ways of having none."""

import numpy as np
import polars as pl

from irt_adapters.exams.keys import Key
from irt_adapters.exams.options import Codes
from irt_adapters.exams.raw import NOT_ON_FORM, RawResponses
from irt_adapters.tables.cells import MISSING, codes, numbers
from irt_core import NOT_PRESENTED, InputError
from irt_core.arrays import Bools, Floats, Ints
from irt_core.responses import MAX_CATEGORIES

OMITTED, NOT_REACHED, UNKNOWN = -2, -3, -4


def declared(given: Codes) -> dict[str, int]:
    """The meaning of each code that the user listed, in its standard spelling."""
    meaning: dict[str, int] = {}
    lists = (
        (given.omitted, OMITTED),
        (given.not_reached, NOT_REACHED),
        (given.not_presented, NOT_PRESENTED),
        (given.wrong, 0),
    )
    for texts, value in lists:
        for code in codes(texts):
            if meaning.setdefault(code, value) != value or code in codes(given.score_map):
                raise InputError(f"The code {code!r} has two meanings. List it once.")
    return meaning


def meanings(raw: RawResponses, key: Key | None, given: Codes) -> Ints:
    """(items, texts) of int8: scores, NOT_PRESENTED, OMITTED, NOT_REACHED or UNKNOWN.

    For continuous marks it is (texts,), with 0 for every mark.
    """
    spelt, listed = codes(raw.texts), declared(given)
    special = dict.fromkeys(MISSING, listed.get("", NOT_PRESENTED)) | {NOT_ON_FORM: NOT_PRESENTED}
    special |= {".": OMITTED, "*": 0} if key else {".": NOT_PRESENTED}
    if given.mark_range:
        valid = np.isfinite(marks(raw, given))
        return np.where(
            spelt.is_in([*special, *listed]), _mapped(spelt, special | listed, 0), UNKNOWN * ~valid
        ).astype(np.int8)
    scale = dict(zip(codes(given.score_map), given.score_map.values(), strict=True))
    if not scale:
        highest = MAX_CATEGORIES - 1 if given.max_score is None else given.max_score
        scale = {str(score): score for score in range(highest + 1)} | {"FALSE": 0, "TRUE": 1}
    table = np.tile(_mapped(spelt, special | scale | listed, UNKNOWN), (raw.n_items, 1))
    if key:
        unkeyed, rows = _mapped(spelt, special | listed, 0), dict[tuple[str, ...], Ints]()
        for item, (name, right) in enumerate(key.select(raw.item_names).answers.items()):
            if clash := set(right) & {*listed, ".", "*"}:
                raise InputError(
                    f"The key to {name} is {clash.pop()!r}, which is the code for no valid answer. "
                    f"Correct the key, or give --ignore {name}."
                )
            if right:
                if right not in rows:
                    rows[right] = np.where(spelt.is_in(right), 1, unkeyed)
                table[item] = rows[right]
    return table


def marks(raw: RawResponses, given: Codes) -> Floats:
    """Each text as a share of the mark range; NaN if it is no mark. A code for a wrong answer is 0."""
    lowest, highest = given.mark_range or (0, 1)
    texts = pl.Series(raw.texts, dtype=pl.String)
    values = numbers(texts).to_numpy()
    shares = np.where(
        (values >= lowest) & (values <= highest), (values - lowest) / (highest - lowest), np.nan
    )
    return np.where(codes(texts).is_in(codes(given.wrong).to_list()), 0.0, shares)


def keyed(raw: RawResponses, key: Key | None) -> Bools:
    """Which items have a key."""
    if key is None:
        return np.zeros(raw.n_items, dtype=bool)
    return np.array([bool(right) for right in key.select(raw.item_names).answers.values()])


def _mapped(spelt: pl.Series, meaning: dict[str, int], default: int) -> Ints:
    return spelt.replace_strict(meaning, default=default, return_dtype=pl.Int8).to_numpy()
