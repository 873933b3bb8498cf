"""Responses that could be scored, but are more likely a missing-value code or damage."""

from itertools import pairwise

import numpy as np

from irt_adapters.exams.keys import Key
from irt_adapters.exams.meanings import UNKNOWN, declared, keyed, meanings
from irt_adapters.exams.options import Codes
from irt_adapters.exams.raw import NOT_ON_FORM, RawResponses
from irt_adapters.exams.records import ENOUGH, FEW
from irt_adapters.tables.cells import MISSING, codes, numbers
from irt_core import InputError
from irt_core.arrays import Bools, Floats, Ints
from irt_core.errors import listed
from irt_core.responses import MAX_CATEGORIES

# What scanners and other programs write for an omit.
_OMIT_CODES = ("8", "9", "M", "O")
_ROWS_SAMPLED = 10_000
_ENOUGH_WRONG_ANSWERS = 50
_LARGEST_TABLE = 30_000_000
_DIGITS, _LETTERS = (
    [str(number) for number in range(1, MAX_CATEGORIES + 1)],
    list("ABCDEFGHIJKLMNOPQRSTUVWXYZ"),
)


class ResponseError(InputError):
    """A fault of the whole file that shows in one text given to one item."""

    def __init__(self, message: str, item: int, text: int) -> None:
        super().__init__(message)
        self.item, self.text = item, text


def unknown_responses(raw: RawResponses, key: Key | None, given: Codes) -> Bools:
    """Which texts are no response to which items, shaped as `meanings`. Raises if the file is at fault."""
    if given.mark_range:
        return np.asarray(meanings(raw, key, given) == UNKNOWN)
    if raw.n_items * len(raw.texts) > _LARGEST_TABLE:
        raise InputError(
            f"there are {len(raw.texts):,} different responses. Name the id column with --set "
            "responses.id=NAME, --ignore columns that are not items, or give the range of continuous marks "
            "with --set responses.codes.mark_range=LOW,HIGH"
        )
    table = meanings(raw, key, given)
    unknown, scored = table == UNKNOWN, ~keyed(raw, key)
    if key:
        unknown |= _not_options(raw, key.select(raw.item_names), given)
    if scored.any() and not given.score_map:
        unknown[scored] |= _not_scores(raw, np.flatnonzero(scored), table, given)
    return np.asarray(unknown & (raw.counts > 0))


def unlisted_omit_code(raw: RawResponses, key: Key, given: Codes) -> str | None:
    """The one usual code for an omit that is no option, if it is as rare and as scattered as omits are."""
    spelt = codes(raw.texts)
    if raw.n_items * len(spelt) > _LARGEST_TABLE or not keyed(raw, key).all():
        return None
    usual = spelt.is_in(_OMIT_CODES).to_numpy()
    if not raw.counts[:, usual].any():
        return None
    unknown = _not_options(raw, key, given) & usual & (raw.counts > 0)
    found = set(spelt.filter(unknown.any(axis=0)))
    # Beside another code for an omit, or a second unknown one, it must mean something else.
    if len(found) != 1 or any(given.omitted):
        return None
    code = found.pop()
    coded = (spelt == code).to_numpy()
    per_item, size = raw.counts[:, coded].sum(axis=1), raw.counts.sum(axis=1)
    is_an_answer = per_item.sum() > raw.counts[unknown].sum()
    is_common = (
        per_item.sum() > max(size.sum() / 10, raw.n_items / 2) or (per_item > np.maximum(size / 2, FEW)).any()
    )
    return None if is_an_answer or is_common or comes_in_blocks(raw, code) else str(code)


def comes_in_blocks(raw: RawResponses, code: str) -> bool:
    """Whether the same examinees have the code on neighbouring items, as when those were not presented."""
    if raw.starts is not None:
        return False
    coded = (codes(raw.texts) == code).to_numpy()[raw.cells[:: 1 + len(raw.cells) // _ROWS_SAMPLED]]
    coded = coded[~coded.all(axis=1)]
    both, either = (coded[:, 1:] & coded[:, :-1]).sum(axis=0), (coded[:, 1:] | coded[:, :-1]).sum(axis=0)
    return bool(((both >= FEW) & (both >= 0.8 * either)).sum() >= 2)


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
    every = (right for answers in (key.answers, *key.by_form.values()) for right in answers.values())
    keys = {answer for right in every for answer in right if len(answer) == 1}
    # A key of ones is how other programs are told that the data are scored.
    options = keys | ({"0"} if keys == {"1"} else set())
    for alphabet in (_DIGITS, _LETTERS):
        if keys & set(alphabet):
            options |= set(alphabet[:5])
            for before, option in pairwise(alphabet):
                if before in options and before in used | keys and option in used:
                    options.add(option)
    special = spelt.is_in([*MISSING, NOT_ON_FORM, ".", "*", *declared(given)]).to_numpy()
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
            and all(len(text) < 2 or text in (*MISSING, NOT_ON_FORM) for text in given)
        ):
            raise InputError(
                f"the key to {name} is {answer}, which nobody gave. For several right answers, write "
                f"{'|'.join(answer)}"
            )


def _not_scores(raw: RawResponses, items: Ints, table: Ints, given: Codes) -> Bools:
    """A score far above the item's others is a missing-value code or a slip of the finger."""
    spelt, counts = codes(raw.texts), raw.counts[items]
    own = ~spelt.is_in(list(declared(given))).to_numpy()
    values = numbers(spelt).to_numpy()
    for row, text in np.argwhere((counts > 0) & own & (values > 0) & (values % 1 > 0))[:1]:
        raise ResponseError(
            f"{raw.item_names[items[row]]} has the score {spelt[int(text)]}, which is not a whole number. "
            "Give a score map for all the items, as in --set 'responses.codes.score_map="
            f"{_score_map(values[own & (values >= 0) & counts.any(axis=0)])}'; or, for continuous marks, "
            "--set responses.codes.mark_range=LOW,HIGH",
            int(items[row]),
            int(text),
        )
    # A handful of examinees show no gaps. Their scores are checked against the items when they are scored.
    if given.max_score is not None or counts.sum(axis=1).max() < ENOUGH:
        return np.zeros(counts.shape, dtype=bool)
    scores = np.where(own, table[items[0]], UNKNOWN)
    tally = np.zeros((len(items), MAX_CATEGORIES), dtype=np.int64)
    np.add.at(tally.T, scores[scores >= 0], counts.T[scores >= 0])
    used, suspect = tally > 0, np.zeros(tally.shape, dtype=bool)
    for score in range(10, MAX_CATEGORIES):
        below = (used[:, :score] * np.arange(score)).max(axis=1)
        suspect[:, score] = used[:, score] & used[:, :score].any(axis=1) & (score >= 2 * below + 3)
        used &= ~suspect
    for score in (7, 8, 9):
        suspect[:, score] = (
            used[:, score] & ~used[:, score - 2 : score].any(axis=1) & ~used[:, 10:].any(axis=1)
        )
        used &= ~suspect
    if tally.sum(axis=1).max() >= ENOUGH:
        for row in np.flatnonzero((tally.max(axis=1) == 1) & (tally.sum(axis=1) >= ENOUGH))[:1]:
            raise InputError(
                f"no two examinees have the same score on {raw.item_names[items[row]]}. Name it as the id "
                "column with --set responses.id=NAME, or --ignore it"
            )
        if not used[:, 0].any() and used[:, 2:].any():
            lowest, highest = np.flatnonzero(used.any(axis=0))[[0, -1]]
            raise InputError(
                f"the responses to {listed([raw.item_names[item] for item in items], 3)} run from {lowest} "
                f"to {highest}, but scores start at 0. If they are options, give --key; if they are ratings, "
                f"--set 'responses.codes.score_map={_score_map(np.arange(1, highest + 1))}'; if nobody "
                f"happened to score 0, --set responses.codes.max_score={highest}"
            )
    return np.asarray(suspect[:, np.maximum(scores, 0)] & (scores >= 0))


def _score_map(values: Ints | Floats) -> str:
    """The lowest few values in order, as a TOML table."""
    return "{" + ",".join(f'"{value:g}"={score}' for score, value in enumerate(np.unique(values)[:12])) + "}"
