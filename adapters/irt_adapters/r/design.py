"""Which parameters R may move, and their priors.

This restates the model from what the user asked for, and shares no code with the estimation that it checks.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import astuple

import numpy as np

from irt_adapters.r.terms import Term, item_terms, population_term
from irt_core import Calibration, Constraints, InputError
from irt_core.models import item_model

# One of R's working parameters as a weighted sum of free ones. The key None holds the constant.
Sum = dict[Hashable, float]

_WORKING = {"a": "a1", "c": "g", "upper": "u", "intercept": "d"}
_PRIOR_STEMS = {"slope": "a", "difficulty": "b", "guessing": "c"}
# Anchors that differ by less than this in a common value were rounded from one.
_ROUNDING = 0.05


class Design:
    def __init__(self, calibration: Calibration, constraints: Constraints) -> None:
        self._calibration, self._constraints = calibration, constraints
        self._items = item_terms(calibration.items)
        fixed = constraints.fixed
        held = [name for name in calibration.items.names if fixed and name in fixed.names]
        self._anchors = {term.name: term for term in item_terms(fixed.select(held))} if fixed else {}
        self._models = dict(zip(calibration.items.names, calibration.items.models, strict=True))
        self._settled = self._settled_by_anchors()
        self._sums = [*map(self._item, self._items), *self._groups()]

    def rows(self) -> list[tuple[int, str, int, float]]:
        """Term, working parameter, free parameter (0 for the constant) and weight."""
        numbers: dict[Hashable, int] = {None: 0}
        return [
            (term, parameter, 0, weight * self._settled[free])
            if free in self._settled
            else (term, parameter, numbers.setdefault(free, len(numbers)), float(weight))
            for term, sums in enumerate(self._sums, start=1)
            for parameter, parts in sums.items()
            for free, weight in parts.items()
            if weight or free is None
        ]

    def prior_rows(self) -> Iterator[tuple[object, ...]]:
        """Term, reported parameter, distribution, its two numbers, and weight: a shared value counts once."""
        uses = Counter((name, *parts) for sums in self._sums for name, parts in sums.items())
        for kind, prior, names in self._calibration.priors:
            stem, under = _PRIOR_STEMS.get(kind, kind), set(names)
            for number, (item, sums) in enumerate(zip(self._items, self._sums, strict=False), start=1):
                held = self._constraints.values.get(item.name, {})
                for column in item.values if item.name in under else ():
                    if column.rstrip("0123456789") == stem and column not in held:
                        own = stem in ("b", "intercept")
                        weight = 1.0 if own else 1 / uses[_WORKING[stem], *sums[_WORKING[stem]]]
                        yield number, column, type(prior).__name__.lower(), *astuple(prior)[1:], weight

    def _settled_by_anchors(self) -> dict[Hashable, float]:
        """A 1PL's slope and a rating scale's steps are those of its anchors, where these agree."""
        shown: dict[Hashable, list[float]] = defaultdict(list)
        for name, anchor in self._anchors.items():
            model, values = item_model(self._models[name], anchor.categories), _working(anchor)
            if model.slope_rule == "common":
                shown["common slope"].append(values["a1"])
            for step in range(2, anchor.categories) if model.intercept_rule == "common_steps" else ():
                shown["step", anchor.categories, step].append(values[f"d{step}"] - step * values["d1"])
        return {free: float(np.mean(own)) for free, own in shown.items() if np.ptp(own) < _ROUNDING}

    def _item(self, item: Term) -> dict[str, Sum]:
        if item.name in self._anchors:
            return {name: {None: value} for name, value in _working(self._anchors[item.name]).items()}
        model = item_model(self._models[item.name], item.categories)
        sums: dict[str, Sum] = {name: {(item.name, name): 1} for name in _working(item)}
        sums |= {_WORKING[column]: {None: value} for column, value in model.implied.items()}
        if model.slope_rule != "free":
            sums["a1"] = {None: 1} if model.slope_rule == "unit" else {"common slope": 1}
        if model.intercept_rule == "common_steps":
            for step in range(2, item.categories):
                sums[f"d{step}"] = {(item.name, "d1"): step, ("step", item.categories, step): 1}
        if model.intercept_rule == "linear":
            position, size = self._calibration.items.names.index(item.name), len(self._models)
            # The one effect that the user did not name is the constant.
            sums["d"] = {
                ("effect", name): -np.broadcast_to(self._constraints.operations.get(name, 1), size)[position]
                for name in self._calibration.effects
            }
        for number, shared in enumerate(self._constraints.shared):
            name = _WORKING[shared.parameter]
            if name in sums and None not in sums[name] and item.name in (shared.items or [item.name]):
                sums[name] = {("shared", number): 1}
        return self._holding(item, sums, self._constraints.values.get(item.name, {}))

    @staticmethod
    def _holding(item: Term, sums: dict[str, Sum], values: Mapping[str, float]) -> dict[str, Sum]:
        if values and item.model == "nominal":
            raise InputError(f"R cannot hold single parameters of the nominal item {item.name}. Free them.")
        sums |= {_WORKING[column]: {None: value} for column, value in values.items() if column in _WORKING}
        for step in range(1, item.categories):
            suffix = "" if item.categories == 2 else step
            if (b := values.get(f"b{suffix}")) is not None:
                below = sums.get(f"d{step - 1}", {}) if item.model == "gpcm" else {}
                own = {free: below.get(free, 0) - b * weight for free, weight in sums["a1"].items()}
                sums[f"d{suffix}"] = below | own
        return sums

    def _groups(self) -> Iterator[dict[str, Sum]]:
        """The first is N(0, 1), but for what the items settle. A histogram is held as irtflow found it."""
        unit = any(family.model.slope_rule == "unit" for family in self._calibration.items.families)
        estimated = not np.isnan(self._calibration.log_likelihood)
        for number, group in enumerate(self._calibration.groups):
            values = population_term(group, "group").values
            held = {} if number or self._anchors else {"mean": 0.0} | ({} if unit else {"variance": 1.0})
            held = held if group.weights is None and estimated else values
            yield {
                name: {None: held[name]} if name in held else {("group", number, name): 1} for name in values
            }


def _working(item: Term) -> dict[str, float]:
    values, steps = item.values, range(1, item.categories)
    if item.model == "nominal":
        stems = {"ak": "slope", "d": "intercept"}
        return {
            f"{r}{k}": values[f"{ours}{k}"] - values[f"{ours}0"] for r, ours in stems.items() for k in steps
        }
    if item.model == "dichotomous":
        return {name: values[column] for column, name in _WORKING.items()}
    return {"a1": values["a"]} | {f"d{k}": values[f"intercept{k}"] for k in steps}
