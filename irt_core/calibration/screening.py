"""Before any iteration: each item's model, categories and starting values, or why it cannot be estimated."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from irt_core.arrays import Floats, Ints
from irt_core.calibration.options import Form
from irt_core.calibration.results import SetAside
from irt_core.errors import InputError, listed
from irt_core.items import Family, Items, item_names, per_item
from irt_core.likelihood.coding import highest_scores
from irt_core.models import ItemModel, item_model
from irt_core.responses import MAX_CATEGORIES

_NO_RESPONSES = SetAside("no_responses", "Nobody answered it.")


@dataclass(frozen=True, eq=False)
class Screened:
    items: Items
    set_aside: dict[str, SetAside]


def requested_models(model: str | Sequence[str]) -> list[list[ItemModel]]:
    """For each name, its model; a name such as "3pl+gpcm" gives two."""
    names = [model] if isinstance(model, str) else model
    requested = [[item_model(part, 3) for part in name.split("+")] for name in names]
    if len({choice.categorical for choices in requested for choice in choices}) > 1:
        raise InputError("Continuous items cannot be calibrated together with categorical ones.")
    if any(len(choices) > 2 for choices in requested):
        raise InputError(
            "Join at most two models: one for right-or-wrong items, then one for the rest, as 3pl+gpcm."
        )
    return requested


def screen_scores(
    counts: Ints, requested: list[list[ItemModel]], form: Form, fixed: Items | None
) -> Screened:
    """From the counts of each item's response codes."""
    names, choices = item_names(form.names, len(counts)), _for_each_item(requested, len(counts))
    highest, omits = highest_scores(counts), counts[:, -1]
    tops = (
        highest
        if form.max_scores is None
        else per_item(form.max_scores, len(names), "max_scores").astype(int)
    )
    _refuse_odd_scores(names, counts, highest, tops)
    # A credited omit is partly wrong and partly right.
    totals = np.zeros((len(names), max(tops.max() + 1, counts.shape[1], 2)))
    totals[:, : counts.shape[1] - 1] = counts[:, :-1]
    totals[:, :2] += omits[:, None] * np.array([0.8, 0.2])
    tops, used = np.maximum(tops, 1), totals > 0
    models = [choice[0] if top == 1 else choice[-1] for choice, top in zip(choices, tops, strict=True)]
    held = set(fixed.names if fixed else ())
    rated = (tops > 1) & [model.intercept_rule == "common_steps" for model in models]
    if form.max_scores is None and len(set(tops[free := rated & [name not in held for name in names]])) > 1:
        short = listed(names[j] for j in np.flatnonzero(free & (tops < tops[free].max())))
        raise InputError(
            f"The rating items reach a score of {tops[free].max()}, but {short} less. Give max_scores, "
            "to say whether those have fewer categories or merely unused ones."
        )
    gathering = _Gathering(names, fixed)
    for position, (name, model, top) in enumerate(zip(names, models, tops.tolist(), strict=True)):
        if gathering.take_fixed(position, used[position].any()):
            continue
        if model.two_category_name is None and top > 1:
            raise InputError(
                f"{name} has scores up to {top}, but the {model.name} is for scores of 0 and 1. "
                f"Use a polytomous model, such as graded or {model.name}+gpcm, "
                "or apply the key if these are the options chosen."
            )
        scores = np.flatnonzero(used[position])
        if len(scores) < 2:
            everyone = SetAside(
                "no_variation", f"Everyone who answered it scored {scores[0] if len(scores) else 0}."
            )
            gathering.set_aside(position, model, everyone if len(scores) else _NO_RESPONSES)
            continue
        if rated[position]:
            scores = np.flatnonzero(used[rated & (tops == top)].any(axis=0))
        if len(scores) <= top:
            # A score that nobody had joins the next lower one that somebody had, or else the lowest.
            gathering.collapse[name] = tuple(
                (np.searchsorted(scores, range(top + 1), "right") - 1).clip(0).tolist()
            )
        gathering.add(position, item_model(model.name, len(scores)), totals[position, scores])
    return gathering.finish()


def screen_marks(
    logits: Floats, requested: list[list[ItemModel]], form: Form, fixed: Items | None
) -> Screened:
    names = item_names(form.names, logits.shape[1])
    gathering = _Gathering(names, fixed)
    for position, (model, *_) in enumerate(_for_each_item(requested, len(names))):
        given = logits[~np.isnan(logits[:, position]), position]
        if gathering.take_fixed(position, bool(len(given))):
            continue
        if len(given) and given.min() < given.max():
            gathering.add(position, model, np.array([len(given), given.sum(), given @ given]))
        else:
            everyone = SetAside("no_variation", "Everyone who answered it has the same mark.")
            gathering.set_aside(position, model, everyone if len(given) else _NO_RESPONSES)
    return gathering.finish()


class _Gathering:
    """Items collected one by one into families."""

    def __init__(self, names: tuple[str, ...], fixed: Items | None) -> None:
        self.names, self.models = names, [""] * len(names)
        self.collapse: dict[str, tuple[int, ...]] = {}
        self._reasons: dict[str, SetAside] = {}
        self._totals: dict[ItemModel, dict[int, Floats]] = defaultdict(dict)
        self._fixed, self._anchors = fixed, params_by_name(fixed) if fixed else {}
        self._held: dict[ItemModel, dict[int, Floats]] = defaultdict(dict)
        self._unanswered: list[str] = []
        if fixed and not set(names) & set(self._anchors):
            raise InputError(
                f"None of the fixed items ({listed(fixed.names, 4)}) "
                f"is among those answered ({listed(names, 4)}), "
                "so they cannot set the scale. Check the item names."
            )

    def take_fixed(self, position: int, answered: bool) -> bool:
        name = self.names[position]
        if not self._fixed or name not in self._anchors:
            return False
        model, params = self._anchors[name]
        self.models[position], self._held[model][position] = model.name, params
        if name in self._fixed.collapse:
            self.collapse[name] = self._fixed.collapse[name]
        if not answered:
            self._unanswered.append(name)
        return True

    def add(self, position: int, model: ItemModel, totals: Floats) -> None:
        self.models[position], self._totals[model][position] = model.name, totals

    def set_aside(self, position: int, model: ItemModel, reason: SetAside) -> None:
        self.models[position], self._reasons[self.names[position]] = model.name, reason

    def finish(self) -> Screened:
        if self._unanswered:
            raise InputError(
                f"Nobody answered the fixed items {listed(self._unanswered)}, so they cannot hold the scale. "
                "Check their columns, or remove them from the fixed items."
            )
        families = []
        for model in {**self._totals, **self._held}:
            totals, held = self._totals[model], self._held[model]
            starts = [model.start(np.array(list(totals.values())))] if totals else []
            families.append(Family(model, np.array([*totals, *held]), np.vstack([*starts, *held.values()])))
        return Screened(Items(self.names, tuple(self.models), tuple(families), self.collapse), self._reasons)


def params_by_name(items: Items) -> dict[str, tuple[ItemModel, Floats]]:
    return {
        items.names[position]: (family.model, params)
        for family in items.families
        for position, params in zip(family.positions, family.params, strict=True)
    }


def _for_each_item(requested: list[list[ItemModel]], size: int) -> list[list[ItemModel]]:
    if len(requested) not in (1, size):
        raise InputError(
            f"There are {len(requested)} models for {size} items. Give one, or one for each item."
        )
    return requested if len(requested) == size else requested * size


def _refuse_odd_scores(names: Sequence[str], counts: Ints, highest: Ints, tops: Ints) -> None:
    if (above := np.flatnonzero(highest > tops)).size:
        item = int(above[0])
        raise InputError(
            f"{names[item]} has a response of {highest[item]}, above its highest score of {tops[item]}."
        )
    if tops.max() >= MAX_CATEGORIES:
        raise InputError(
            f"{names[int(tops.argmax())]} has a score of {tops.max()}; the limit is {MAX_CATEGORIES - 1}. "
            "If that is a code for a missing response, mark it as not presented."
        )
    if highest.max() > 1 and not counts[:, 0].any():
        raise InputError(
            f"No response is 0, and {names[int(highest.argmax())]} has a {highest.max()}: "
            "the scores seem to start at 1. "
            "Map them so that the lowest is 0, or apply the key if these are the options chosen."
        )
