"""Differential item functioning between examinees matched on their observed score."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike, NDArray

from irt_core.arrays import Floats, Ints
from irt_core.classical.answers import Answers
from irt_core.classical.cells import Cells
from irt_core.classical.mantel import Contrast, Strata, stratum_sums
from irt_core.classical.rules import Rules
from irt_core.classical.tables import Table, ratio, stacked
from irt_core.errors import InputError, listed
from irt_core.groups import numbered_groups

_FEW_GROUPS = 10


@dataclass(frozen=True)
class DifRules(Rules):
    # Right-or-wrong items, in absolute delta: class B starts at the first, C above the second.
    moderate_delta: float = 1.0
    large_delta: float = 1.5
    # Polytomous items, in standard deviations of the item score.
    moderate_effect: float = 0.17
    large_effect: float = 0.25
    significance: float = 0.05
    # With fewer matched examinees in either group, chance alone makes class C too common to give a class.
    min_group: int = 100
    # Whether to match a second time, without the class C items.
    purify: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 < self.significance < 1:
            raise InputError(f"significance lies between 0 and 1, not {self.significance}.")
        if self.moderate_delta > self.large_delta or self.moderate_effect > self.large_effect:
            raise InputError("A moderate DIF threshold is above the large one. Swap or correct them.")


@dataclass(frozen=True, eq=False)
class DifGroups:
    """Groups to compare in place of the sample's."""

    # The reference group comes first.
    names: tuple[str, ...]
    # Each examinee's place among the names, or one past the last for those who are left out.
    places: Ints

    @classmethod
    def of(cls, labels: ArrayLike, reference: str | None = None) -> "DifGroups":
        """The label "" leaves an examinee out. The reference is the largest group unless it is named."""
        found, places = numbered_groups(labels, np.size(labels))
        sizes = dict(zip(found, np.bincount(places), strict=True))
        if not (names := [name for name in found if name]):
            raise InputError("Every label is blank. Give the groups to compare.")
        if len(names) > _FEW_GROUPS and 2 * len(names) > len(places) - sizes.get("", 0):
            raise InputError("The labels hardly repeat, and so look like ids. Is this the group column?")
        first = max(names, key=sizes.__getitem__) if reference is None else str(reference)
        if first not in names:
            raise InputError(f"The reference group {reference!r} is not among {listed(names)}.")
        names.sort(key=lambda name: name != first)
        return cls(tuple(names), np.array([[*names, ""].index(name) for name in found])[places])


def observed_score_dif(
    answers: Answers, rules: DifRules = DifRules(), compared: DifGroups | None = None
) -> Table:
    """A row per focal group and item. Negative delta, smd and effect_size go against the focal group."""
    compared = compared or DifGroups(answers.examinees.group_names, np.asarray(answers.examinees.groups))
    groups, places = compared.names, compared.places
    if len(groups) < 2:
        raise InputError("DIF needs two groups or more. Give sample=Sample(groups=...).")
    if len(places) != len(answers.totals):
        raise InputError(f"There are {len(places):,} labels for {len(answers.totals):,} examinees.")
    focal = list(range(1, len(groups)))
    contrasts = _contrasts(answers, places, focal, np.zeros(0, int))
    matching = {group: np.ones(len(answers.names), bool) for group in focal}
    alike: dict[tuple[int, ...], list[int]] = defaultdict(list)
    for group in focal if rules.purify else ():
        classes = _classes(answers, contrasts[group], rules)
        large = classes == "C"
        # With no judged item left there would be nothing to match on.
        if 0 < large.sum() < (classes != "").sum():
            matching[group] = ~large
            alike[tuple(np.flatnonzero(large))].append(group)
    for dropped, members in alike.items():
        contrasts |= _contrasts(answers, places, members, np.array(dropped))
    parts = [
        {
            "item": np.array(answers.names),
            "reference": np.full(len(answers.names), groups[0]),
            "focal": np.full(len(answers.names), groups[group]),
            "ets_class": _classes(answers, contrasts[group], rules),
            **contrasts[group].columns,
            "in_matching_score": matching[group],
        }
        for group in focal
    ]
    return Table(stacked(parts))


def _classes(answers: Answers, contrast: Contrast, rules: DifRules) -> NDArray[np.str_]:
    dichotomous = answers.max_scores == 1
    moderate = np.where(dichotomous, rules.moderate_delta, rules.moderate_effect)
    large = np.where(dichotomous, rules.large_delta, rules.large_effect)
    size, p = np.abs(contrast.effect), contrast.columns["p"]
    beyond_moderate = size - moderate > NormalDist().inv_cdf(1 - rules.significance) * contrast.error
    too_few = np.minimum(contrast.columns["n_reference"], contrast.columns["n_focal"]) < rules.min_group
    return np.select(
        [
            np.isnan(p) | too_few,
            (p >= rules.significance) | (size < moderate),
            (size > large) & beyond_moderate,
        ],
        ["", "A", "C"],
        "B",
    )


def _contrasts(answers: Answers, groups: Ints, focal: list[int], dropped: Ints) -> dict[int, Contrast]:
    """Examinees are matched within their form, on their score without the dropped items."""
    shares, possible = _matching_shares(answers, dropped)
    everyone = slice(None)
    # Each group's weights are scaled to its effective size, so that the tests are not overconfident.
    sizes, variances = (np.bincount(groups, f(everyone)) for f in (answers.weights, answers.weight_variances))
    scales = ratio(sizes, variances, 0)
    levels = np.zeros(len(shares), np.int32)
    sums: dict[int, list[Floats]] = defaultdict(list)
    for rows in answers.forms.rows():
        # For those who reached every item of the form, this is their total.
        top = int(possible[rows].max())
        levels[rows] = np.rint(shares[rows] * top)
        own = groups[rows]
        for group in (0, *focal):
            table = answers.cells.tally(answers.weights, levels, top + 1, rows[own == group])
            strata = _strata(answers, table * scales[group], dropped)
            if group == 0:
                reference = strata
            else:
                sums[group].append(stratum_sums(reference, strata))
    return {group: Contrast.of(np.sum(sums[group], axis=0), answers.max_scores == 1) for group in focal}


def _matching_shares(answers: Answers, dropped: Ints) -> tuple[Floats, Floats]:
    totals, possible = answers.totals, answers.possible
    if len(dropped):
        cells = Cells(answers.cells.responses.select(dropped), answers.cells.slots)
        totals = totals - cells.row_sums(answers.scores[dropped])
        possible = possible - cells.row_sums(np.outer(answers.max_scores[dropped], answers.reached))
    return ratio(totals, possible, 0), possible


def _strata(answers: Answers, table: Floats, dropped: Ints) -> Strata:
    """From (levels, items, slots). A dropped item rejoins the matching score for its own test."""
    scores = answers.scores
    if len(dropped):
        table = np.pad(table, ((0, int(scores.max())), (0, 0), (0, 0)))
        for score in range(1, int(scores.max()) + 1):
            items, slots = np.nonzero(scores[dropped] == score)
            table[:, dropped[items], slots] = np.roll(table[:, dropped[items], slots], score, axis=0)
    return Strata(table @ answers.reached, *(np.einsum("lis,is->li", table, scores**k) for k in (1, 2)))
