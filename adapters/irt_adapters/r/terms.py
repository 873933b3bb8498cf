"""Items and populations as the R scripts know them: numbered terms, each with a model and parameters."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import polars as pl

from irt_adapters.tables import write_table
from irt_core import InputError, Items, Population
from irt_core.errors import listed

TERM_FILES = ("terms.csv", "irtflow_estimates.csv")
_MODELS = {
    **dict.fromkeys(("rasch", "1pl", "2pl", "3pl", "4pl", "lltm"), "dichotomous"),
    **dict.fromkeys(("gpcm", "pcm", "rating"), "gpcm"),
    "graded": "graded",
    "nominal": "nominal",
}


@dataclass(frozen=True)
class Term:
    name: str
    # A prior is the population that scores are shrunk towards.
    role: Literal["item", "group", "prior"]
    model: str
    categories: int
    # The reported parameters, with D = 1.
    values: dict[str, float]


def item_terms(items: Items) -> list[Term]:
    """Of the items that have parameters, in their order."""
    terms = {}
    for family in items.families:
        names, model = [items.names[position] for position in family.positions], family.model
        if model.name not in _MODELS:
            raise InputError(
                f"Neither mirt nor ltm has the {model.name} model of {listed(names, 4)}, "
                f"so nothing can be compared or exported. They have {listed(_MODELS, 20)}."
            )
        for name, row in zip(names, model.report(family.params).tolist(), strict=True):
            values = dict(zip(model.reported, row, strict=True)) | model.implied
            terms[name] = Term(name, "item", _MODELS[model.name], model.n_categories, values)
    return [terms[name] for name in items.names if name in terms]


def population_term(population: Population, role: Literal["group", "prior"]) -> Term:
    if population.weights is None:
        values = {"mean": population.mean, "variance": population.variance}
        return Term(population.name, role, "normal", 1, values)
    shares = {f"share{node}": share for node, share in enumerate(population.weights.tolist(), start=1)}
    return Term(population.name, role, "histogram", 1, shares)


def write_terms(folder: Path, terms: Sequence[Term]) -> None:
    numbered = list(enumerate(terms, start=1))
    described = [(number, term.name, term.role, term.model, term.categories) for number, term in numbered]
    values = [(number, *pair) for number, term in numbered for pair in term.values.items()]
    write_rows(folder / TERM_FILES[0], described, "term", "name", "role", "model", "categories")
    write_rows(folder / TERM_FILES[1], values, "term", "parameter", "value")


def write_rows(path: Path, rows: Sequence[tuple[object, ...]], *columns: str) -> None:
    write_table(path, pl.DataFrame(rows, columns, orient="row", infer_schema_length=None))
