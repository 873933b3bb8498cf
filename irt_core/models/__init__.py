"""The item models by name. A new model is one file in this folder and one line here."""

from dataclasses import replace
from functools import cache

from irt_core.errors import InputError
from irt_core.models.base import ItemModel
from irt_core.models.continuous import Continuous
from irt_core.models.dichotomous import Dichotomous
from irt_core.models.divide_by_total import Nominal, PartialCredit
from irt_core.models.graded import Graded
from irt_core.models.ogives import NormalOgive

MODELS: dict[str, ItemModel] = {
    model.name: model
    for model in (
        Dichotomous("rasch", slope_rule="unit"),
        Dichotomous("1pl", slope_rule="common"),
        Dichotomous("2pl"),
        Dichotomous("3pl", n_asymptotes=1),
        Dichotomous("4pl", n_asymptotes=2),
        Dichotomous("lltm", slope_rule="unit", intercept_rule="linear"),
        Dichotomous("1pno", slope_rule="common", ogive=NormalOgive()),
        Dichotomous("2pno", ogive=NormalOgive()),
        Dichotomous("3pno", n_asymptotes=1, ogive=NormalOgive()),
        Dichotomous("4pno", n_asymptotes=2, ogive=NormalOgive()),
        Graded("graded", two_category_name="2pl"),
        Graded("graded_ogive", two_category_name="2pno", ogive=NormalOgive()),
        PartialCredit("gpcm", two_category_name="2pl"),
        PartialCredit("pcm", two_category_name="rasch", slope_rule="unit"),
        PartialCredit("rating", two_category_name="rasch", slope_rule="unit", intercept_rule="common_steps"),
        Nominal("nominal", two_category_name="nominal"),
        Continuous("continuous"),
    )
}


@cache
def item_model(name: str, n_categories: int = 2) -> ItemModel:
    """The model of that name, in any letter case, for an item with so many categories."""
    model = MODELS.get(name.strip().lower())
    if model is None:
        raise InputError(f"There is no model called {name!r}. Choose from {', '.join(MODELS)}.")
    if model.two_category_name is None:
        return model
    return MODELS[model.two_category_name] if n_categories == 2 else replace(model, n_categories=n_categories)


__all__ = ["MODELS", "ItemModel", "item_model"]
