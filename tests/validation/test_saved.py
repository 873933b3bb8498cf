"""A validator's own fits, and the reading of ltm's coefficients."""

from pathlib import Path

import polars as pl
import pytest

from irt_adapters.r.script import write_validation_script
from irt_core import InputError
from tests.core.reference import columns_of, read_case
from tests.validation.validating import assert_agrees, explanation, in_r, simulated, validate, written

pytestmark = pytest.mark.usefixtures("here")

TIGHT = "TOL = 1e-7, verbose = FALSE, technical = list(NCYCLES = 5000)"


def saved(session, table, call):
    """The fit that an R call makes of X, with the columns in another order."""
    source = f"""function(file, to) {{
      D <- read.csv(file)
      X <- rev(D[grep("^q", names(D))])
      saveRDS({call}, to)
    }}"""
    in_r(session, source, Path(written(table)).absolute(), Path("fit.rds").absolute())
    return "fit.rds"


@pytest.mark.parametrize(
    ("model", "itemtype"),
    [("2pl", "2PL"), ("rasch", "Rasch"), ("graded", "graded"), ("rating", "rsm"), ("nominal", "nominal")],
)
def test_a_converged_mirt_fit_agrees(r, model, itemtype):
    fit = saved(r, simulated(model), f"mirt::mirt(X, 1, '{itemtype}', {TIGHT})")
    verdict = validate(r, "responses.csv", f"calibration.model={model}", saved=fit)
    assert_agrees(verdict, "Saved errors and scores")
    assert verdict["levels"]["replication"]["checks"]["Saved item parameters"]["status"] == "agrees"


def test_a_fit_of_two_groups(r):
    table = simulated("2pl").with_columns(
        group=pl.when(pl.col("id") % 2 == 0).then(pl.lit("x")).otherwise(pl.lit("y"))
    )
    equal = "invariance = c('slopes', 'intercepts', 'free_means', 'free_var')"
    fit = saved(r, table, f"mirt::multipleGroup(X, 1, D$group, {equal}, {TIGHT})")
    verdict = validate(r, "responses.csv", "calibration.model=2pl", "responses.group=group", saved=fit)
    assert_agrees(verdict, "Saved errors and scores", "Prior of the scores")
    other = ["calibration.model=2pl", "responses.group=group", "calibration.reference_group=y"]
    verdict = validate(r, "responses.csv", *other, saved=fit)
    assert "Set calibration.reference_group to x" in explanation(verdict, "replication")
    fit = saved(r, table, "mirt::multipleGroup(X, 1, D$group, verbose = FALSE)")
    with pytest.raises(InputError, match="differ between its groups"):
        validate(r, "responses.csv", "calibration.model=2pl", "responses.group=group", saved=fit)


def test_a_fit_of_more_items_is_said_to_be(r):
    fit = saved(r, simulated("2pl"), f"mirt::mirt(X, 1, {TIGHT})")
    verdict = validate(r, "responses.csv", "calibration.model=2pl", "responses.ignore=q1", saved=fit)
    assert "Other saved items" in verdict["not_compared"]
    assert "is of 6 items, and irtflow's of 5" in explanation(verdict, "replication")


def test_expbeta_is_found_to_miss_the_mode(r):
    syntax = "F = 1-6\\nPRIOR = (1-6, a1, norm, 1.5, 2.5), (1-6, g, expbeta, 5, 17)"
    fit = saved(r, simulated("3pl"), f"mirt::mirt(X, '{syntax}', '3PL', verbose = FALSE)")
    verdict = validate(r, "responses.csv", saved=fit)
    assert not verdict["agrees"]
    for words in (
        "higher at irtflow's estimates than at the saved fit",
        "expbeta prior",
        "reaches irtflow's",
    ):
        assert words in explanation(verdict, "replication")


@pytest.mark.parametrize(
    ("model", "call"),
    [
        ("rasch", "ltm::rasch(X)"),
        ("2pl", "ltm::ltm(X ~ z1)"),
        ("graded", "ltm::grm(X)"),
        ("gpcm", "ltm::gpcm(X)"),
        ("gpcm", "ltm::gpcm(X, IRT.param = FALSE)"),
    ],
)
def test_an_ltm_fit_with_its_defaults_is_close_and_explained(ltm, model, call):
    fit = saved(ltm, simulated(model), call)
    verdict = validate(ltm, "responses.csv", f"calibration.model={model}", "validation.engine=ltm", saved=fit)
    checks = verdict["levels"]["replication"]["checks"]
    assert checks["Item parameters"]["status"] == "agrees"
    assert checks["Saved item parameters"]["largest_difference"] < 0.1
    assert verdict["agrees"] or "21 Gauss-Hermite points" in explanation(verdict, "replication")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("X", "class data.frame"),
        ("mirt::mirt(X[-1], 1, verbose = FALSE)", "no item q6"),
        ("mirt::mirt(X, 1, 'gpcm', verbose = FALSE)", "q1 is gpcm with 4 categories in R's fit, but graded"),
    ],
)
def test_a_fit_of_something_else_is_refused(r, call, message):
    fit = saved(r, simulated("graded"), call)
    with pytest.raises(InputError, match=message):
        validate(r, "responses.csv", "calibration.model=graded", saved=fit)


CONVERT = """function(script, class, shape, ...) {
  sys.source(script, environment())
  rows <- lapply(strsplit(c(...), " "), as.numeric)
  coefficients <- if (shape == "list") rows else do.call(rbind, rows)
  fit <- structure(list(coefficients = coefficients, IRT.param = TRUE, max.guessing = 1), class = class)
  values <- lapply(ltm_items(fit), function(item) reported(item, item$par))
  vapply(values, function(own) paste(names(own), own, collapse = " "), "")
}"""
CLASSES = {"1pl": "rasch", "rasch_unit": "rasch", "2pl": "ltm", "3pl": "tpm", "graded": "grm", "gpcm": "gpcm"}


def test_ltm_coefficients_convert_as_recorded(r, shared):
    """Needs R, but not ltm."""
    script = Path("validate.R").absolute()
    write_validation_script(script, "ltm")
    paths = sorted((shared / "reference/expected").glob("*.ltm_*.json"))
    assert len(paths) > 20
    for path in paths:
        results = read_case(shared, path.stem)["results"]
        raw, model = results["raw"]["coefficients"], path.stem.partition(".ltm_")[2].rpartition("_")[0]
        rows = [own["values"] for own in raw["elements"].values()] if raw["type"] == "list" else raw["values"]
        found = in_r(
            r, CONVERT, script, CLASSES[model], raw["type"], *(" ".join(map(str, row)) for row in rows)
        )
        for text, item in zip(found, results["items"], strict=True):
            words = text.replace("b ", "b1 " if isinstance(item["b"], list) else "b ").split()
            converted, recorded = (
                dict(zip(words[::2], map(float, words[1::2]), strict=True)),
                columns_of(item),
            )
            assert {name: converted[name] for name in recorded} == pytest.approx(recorded, rel=1e-9), (
                path.stem
            )
