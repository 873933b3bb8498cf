"""One job for R, as a folder of plain tables that the standalone script reads too."""

import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl

from irt_adapters.r.design import Design
from irt_adapters.r.script import Engine
from irt_adapters.r.terms import TERM_FILES, Term, item_terms, population_term, write_rows, write_terms
from irt_adapters.tables import write_table
from irt_core import Calibration, Constraints, InputError, Items, LinearScale, Population, Quadrature
from irt_core.arrays import Floats, Ints

Level = Literal["audit", "replication"]

_TABLES = ("settings", "design", "priors", "examinees", "responses", "scored_examinees", "scored_responses")
_SAVED = "saved.rds"
CASE_FILES = (*TERM_FILES, *(f"{name}.csv" for name in _TABLES), _SAVED)
# The first function that has all of a test's models.
_LTM_FUNCTIONS = {
    "ltm": {"rasch", "1pl", "2pl", "lltm"},
    "tpm": {"rasch", "1pl", "2pl", "3pl"},
    "grm": {"rasch", "1pl", "2pl", "graded"},
    "gpcm": {"rasch", "1pl", "2pl", "gpcm", "pcm", "rating"},
}


@dataclass(frozen=True, eq=False)
class Examinees:
    """Rows of categories, negative for none, with a column for each item that has parameters."""

    responses: Ints
    # Each one's row among the accepted records, from 0, and place among `populations`.
    rows: Ints
    members: Ints
    populations: Sequence[Population]


@dataclass(frozen=True, eq=False)
class ScoreRequest:
    examinees: Examinees
    method: str
    grid: Quadrature
    # "posterior" where the standard error is the posterior's standard deviation.
    information: Literal["expected", "observed", "posterior"]
    # From the scale of the items to that of the scores and their priors.
    link: LinearScale


@dataclass(frozen=True, eq=False)
class Case:
    level: Level
    engine: Engine
    # The model, priors and grid are the calibration's. `items` are the parameters under test.
    calibration: Calibration
    constraints: Constraints
    items: Items
    examinees: Examinees
    weights: Floats
    scoring: ScoreRequest
    errors: Literal["none", "observed", "sandwich"]
    # A fit of the validator's own, to stand for the engine's.
    saved: Path | None

    @property
    def terms(self) -> list[Term]:
        return [
            *item_terms(self.items),
            *(population_term(group, "group") for group in self.examinees.populations),
            *(population_term(prior, "prior") for prior in self.scoring.examinees.populations),
        ]


def write_case(folder: Path, case: Case) -> None:
    design, scored = Design(case.calibration, case.constraints), case.scoring.examinees
    write_terms(folder, case.terms)
    # A column each, so that numbers stay numbers: as text, -1e-05 would be guarded like a formula.
    write_table(folder / "settings.csv", pl.DataFrame([_settings(case)]))
    write_rows(folder / "design.csv", design.rows(), "term", "parameter", "free", "weight")
    priors = list(design.prior_rows())
    write_rows(
        folder / "priors.csv", priors, "term", "parameter", "distribution", "first", "second", "weight"
    )
    first_group = case.examinees.responses.shape[1] + 1
    first_prior = first_group + len(case.examinees.populations)
    groups = {"group": case.examinees.members + first_group, "weight": case.weights}
    _write_examinees(folder, "", case.examinees, groups)
    _write_examinees(folder, "scored_", scored, {"prior": scored.members + first_prior})
    if case.saved:
        shutil.copyfile(case.saved, folder / _SAVED)


def _settings(case: Case) -> dict[str, object]:
    scoring = case.scoring
    return {
        "level": case.level,
        "engine": case.engine,
        **asdict(case.calibration.quadrature),
        "errors": case.errors,
        "saved": str(case.saved is not None).upper(),
        "score_method": scoring.method,
        "score_information": scoring.information,
        **{f"link_{name}": value for name, value in asdict(scoring.link).items()},
        **{f"score_{name}": value for name, value in asdict(scoring.grid).items()},
        **(_ltm_settings(case) if case.engine == "ltm" else {}),
    }


def _ltm_settings(case: Case) -> dict[str, object]:
    models, groups = [family.model for family in case.calibration.items.families], case.calibration.groups
    names = {model.name for model in models}
    function = next((name for name, known in _LTM_FUNCTIONS.items() if names <= known), None)
    lacks = {
        f"function for {' with '.join(sorted(names))} items": function is None,
        "groups": len(groups) > 1,
        "weights": bool((case.weights != 1).any()),
        "histogram population": groups[0].weights is not None,
    }
    if missing := [feature for feature, needed in lacks.items() if needed]:
        raise InputError(f"ltm has no {missing[0]}, so nothing was compared. Use the engine mirt.")
    common = len({model.slope_rule for model in models}) == 1 and models[0].slope_rule != "free"
    # rasch() has one slope, so it can evaluate only items that do share one.
    if function == "ltm" and common and np.ptp(case.items.a[case.items.usable]) == 0:
        function = "rasch"
    return {"ltm_function": function, "common_slope": str(common).upper()}


def _write_examinees(folder: Path, prefix: str, examinees: Examinees, more: dict[str, Ints | Floats]) -> None:
    write_table(folder / f"{prefix}examinees.csv", pl.DataFrame({"record": examinees.rows + 1, **more}))
    columns = {f"term{number}": column for number, column in enumerate(examinees.responses.T, start=1)}
    table = pl.DataFrame(columns).select(pl.when(pl.all() >= 0).then(pl.all()))
    write_table(folder / f"{prefix}responses.csv", table)
