"""Responses that could be scored, but are more likely a missing-value code or damage."""

from itertools import pairwise

import numpy as np

from irt_adapters.exams.keys import Key
from irt_adapters.exams.meanings import UNKNOWN, declared, keyed, meanings
from irt_adapters.exams.options import Codes
from irt_adapters.exams.raw import RawResponses
from irt_adapters.tables.cells import MISSING, codes, numbers
from irt_core import InputError
from irt_core.arrays import Bools, Ints
from irt_core.errors import listed
from irt_core.responses import MAX_CATEGORIES

# Fewer examinees than this cannot show a habit of the file.
_ENOUGH = 10
_ENOUGH_WRONG_ANSWERS = 50
_LARGEST_TABLE = 30_000_000
_DIGITS, _LETTERS = (
    [str(number) for number in range(1, MAX_CATEGORIES + 1)],
    list("ABCDEFGHIJKLMNOPQRSTUVWXYZ"),
)


def unknown_responses(raw: RawResponses, key: Key | None, given: Codes) -> Bools:
    """Which texts are no response to which items, shaped as `meanings`. Raises if the file is at fault."""
    if given.mark_range:
        return np.asarray(meanings(raw, key, given) == UNKNOWN)
    if raw.n_items * len(raw.texts) > _LARGEST_TABLE:
        raise InputError(
            f"there are {len(raw.texts):,} different responses. Name the id column, ignore columns that are "
            "not items, or give the mark range of continuous items"
        )
    table = meanings(raw, key, given)
    unknown, scored = table == UNKNOWN, ~keyed(raw, key)
    if key:
        unknown |= _not_options(raw, key.select(raw.item_names), given)
    if scored.any() and not given.score_map:
        unknown[scored] |= _not_scores(raw, np.flatnonzero(scored), table, given)
    return np.asarray(unknown & (raw.counts > 0))


def count_options(raw: RawResponses, key: Key, given: Codes) -> Ints:
    """As the key states, or else the right answers and those that draw 1% or more of the wrong ones."""
    key, spelt = key.select(raw.item_names), codes(raw.texts)
    choices = (meanings(raw, key, given) == 0) & ~spelt.is_in([*declared(given), "*"]).to_numpy()
    # "a" and "A" are one option.
    chosen = np.zeros_like(raw.counts)
    np.add.at(chosen.T, spelt.rank("dense").to_numpy() - 1, (raw.counts * choices).T)
    distractors = (chosen >= np.maximum(chosen.sum(axis=1, keepdims=True) / 100, 1)).sum(axis=1)
    seen = np.maximum(distractors + [len(right) for right in key.answers.values()], 2)
    # A few wrong answers cannot show every option, so such an item has at least the file's usual number.
    shown = keyed(raw, key) & (chosen.sum(axis=1) >= _ENOUGH_WRONG_ANSWERS)
    given_anywhere = set(spelt.filter((raw.counts * choices).sum(axis=0, where=keyed(raw, key)[:, None]) > 0))
    in_use = {text for text in given_anywhere.union(*key.answers.values()) if len(text) == 1}
    seen = np.where(
        shown, seen, np.maximum(seen, int(np.median(seen[shown])) if shown.any() else len(in_use))
    )
    return np.array([key.options.get(name, count) for name, count in zip(raw.item_names, seen, strict=True)])


def _not_options(raw: RawResponses, key: Key, given: Codes) -> Bools:
    """Options are A to E or 1 to 5, any key, and what follows on from those without a gap in the data."""
    spelt = codes(raw.texts)
    used = set(spelt.filter(raw.counts.sum(axis=0) > 0))
    keys = {answer for right in key.answers.values() for answer in right if len(answer) == 1}
    # A key of ones is how other programs are told that the data are scored.
    options = keys | ({"0"} if keys == {"1"} else set())
    for alphabet in (_DIGITS, _LETTERS):
        if keys & set(alphabet):
            options |= set(alphabet[:5])
            for before, option in pairwise(alphabet):
                if before in options and before in used | keys and option in used:
                    options.add(option)
    special = spelt.is_in([*MISSING, ".", "*", *declared(given)]).to_numpy()
    faulty, rows = np.zeros(raw.counts.shape, dtype=bool), dict[frozenset[str], Bools]()
    for item, (name, right) in enumerate(key.answers.items()):
        if any(len(answer) > 1 for answer in right):
            _check_written_answer(name, right, set(spelt.filter(raw.counts[item] > 0)))
        elif right:
            stated = (set(alphabet[: key.options.get(name, 0)]) for alphabet in (_DIGITS, _LETTERS))
            own = frozenset(
                next((first for first in stated if first >= set(right) and "0" not in keys), options)
            )
            if own not in rows:
                rows[own] = ~(special | spelt.is_in(list(own)).to_numpy())
            faulty[item] = rows[own]
    return faulty


def _check_written_answer(name: str, right: tuple[str, ...], given: set[str]) -> None:
    for answer in right:
        if (
            len(answer) > 1
            and answer not in given
            and set(answer) <= given
            and all(len(text) < 2 or text in MISSING for text in given)
        ):
            raise InputError(
                f"the key to {name} is {answer}, which nobody gave. For several right answers, write "
                f"{'|'.join(answer)}"
            )


def _not_scores(raw: RawResponses, items: Ints, table: Ints, given: Codes) -> Bools:
    """A 7, 8 or 9 is no score where the two scores below it are unused and no score lies above 9."""
    spelt, counts = codes(raw.texts), raw.counts[items]
    own = ~spelt.is_in(list(declared(given))).to_numpy()
    values = numbers(spelt).to_numpy()
    for row, text in np.argwhere((counts > 0) & own & (values > 0) & (values % 1 > 0))[:1]:
        raise InputError(
            f"{raw.item_names[items[row]]} has the score {spelt[int(text)]}, which is not a whole "
            "number. Give a "
            "score map, such as 0=0, 0.5=1, 1=2, or the mark range of continuous items"
        )
    if given.max_score is not None:
        return np.zeros(counts.shape, dtype=bool)
    scores = np.where(own, table[items[0]], UNKNOWN)
    tally = np.zeros((len(items), MAX_CATEGORIES), dtype=np.int64)
    np.add.at(tally.T, scores[scores >= 0], counts.T[scores >= 0])
    used, suspect = tally > 0, np.zeros(tally.shape, dtype=bool)
    for score in (7, 8, 9):
        suspect[:, score] = (
            used[:, score] & ~used[:, score - 2 : score].any(axis=1) & ~used[:, 10:].any(axis=1)
        )
        used &= ~suspect
    if tally.sum(axis=1).max() >= _ENOUGH:
        for row in np.flatnonzero((tally.max(axis=1) == 1) & (tally.sum(axis=1) >= _ENOUGH))[:1]:
            raise InputError(
                f"no two examinees have the same score on {raw.item_names[items[row]]}. Name it as "
                "the id column, or ignore it"
            )
        if not used[:, 0].any() and used[:, 2:].any():
            lowest, *_, highest = np.flatnonzero(used.any(axis=0))[[0, -1]]
            raise InputError(
                f"the responses to {listed([raw.item_names[item] for item in items], 3)} run from "
                f"{lowest} to {highest}, "
                "but scores start at 0. Give the answer key if they are options, a score map such as "
                "1=0, 2=1, "
                "3=2 if they are ratings, or the highest score if nobody happened to score 0"
            )
    return np.asarray(suspect[:, np.maximum(scores, 0)] & (scores >= 0))
