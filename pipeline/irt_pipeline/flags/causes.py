"""One cause gets one flag."""

from collections.abc import Sequence

from irt_pipeline.flags.flag import Flag

_WEAK = ("low_discrimination", "attractive_distractor")
_BADLY_KEYED = (*_WEAK, "hard_item", "item_misfit", "extreme_difficulty", "imprecise_estimate")
# By the code of a cause, the flags on the same item that it would raise as well.
_SYMPTOMS = {
    "likely_miskey": (*_BADLY_KEYED, "negative_slope", "near_zero_slope"),
    "doubtful_key": (*_BADLY_KEYED, "near_zero_slope"),
    "likely_miskey_file": _BADLY_KEYED,
    "likely_miskey_form": _BADLY_KEYED,
    "negative_slope": (*_BADLY_KEYED, "doubtful_key"),
    "near_zero_slope": (*_WEAK, "extreme_difficulty", "imprecise_estimate"),
    "set_aside": (*_WEAK, "hard_item", "easy_item"),
    "extreme_difficulty": ("hard_item", "easy_item", "imprecise_estimate", "low_discrimination"),
    "few_responses": (*_WEAK, "hard_item", "easy_item", "item_misfit"),
}
_SAME_DIF = {"large_dif": ("curve_dif",), "curve_dif": ("moderate_dif",)}


def without_symptoms(flags: Sequence[Flag], same_groups: bool = True) -> list[Flag]:
    """`same_groups` says whether the two tests of DIF compared the same groups."""
    symptoms = _SYMPTOMS | _SAME_DIF if same_groups else _SYMPTOMS
    explained = {(flag.item, code) for flag in flags for code in symptoms.get(flag.code, ())}
    return [flag for flag in flags if (flag.item, flag.code) not in explained]
