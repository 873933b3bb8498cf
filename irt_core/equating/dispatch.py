"""The one entry to every equating method."""

from typing import overload

from irt_core.equating.classical import CLASSICAL_METHODS, ClassicalEquated, equate_counts
from irt_core.equating.counts import ScoreCounts
from irt_core.equating.irt import IRT_METHODS, IrtEquated, equate_items
from irt_core.equating.options import ClassicalEquating, IrtEquating
from irt_core.errors import InputError
from irt_core.items import Items

EQUATING_METHODS = (*IRT_METHODS, *CLASSICAL_METHODS)


@overload
def equate(new: Items, base: Items, method: str = ..., options: IrtEquating | None = None) -> IrtEquated: ...
@overload
def equate(
    new: ScoreCounts, base: ScoreCounts, method: str, options: ClassicalEquating | None = None
) -> ClassicalEquated: ...
def equate(
    new: Items | ScoreCounts,
    base: Items | ScoreCounts,
    method: str = "true_score",
    options: IrtEquating | ClassicalEquating | None = None,
) -> IrtEquated | ClassicalEquated:
    """The base-form equivalent of every summed score on the new form.

    "true_score" and "observed_score" take each form's items; the classical methods take its score counts.
    """
    if method not in EQUATING_METHODS:
        raise InputError(
            f"There is no equating method {method!r}. Choose from {', '.join(EQUATING_METHODS)}."
        )
    match new, base, options:
        case Items(), Items(), IrtEquating() | None if method in IRT_METHODS:
            return equate_items(new, base, method, options or IrtEquating())
        case ScoreCounts(), ScoreCounts(), ClassicalEquating() | None if method in CLASSICAL_METHODS:
            return equate_counts(new, base, method, options or ClassicalEquating())
    data, settings = (
        ("Items", "IrtEquating") if method in IRT_METHODS else ("ScoreCounts", "ClassicalEquating")
    )
    raise InputError(f"{method} equating takes {data} for both forms, and its options as {settings}.")
