"""What a validator takes away: the standalone script, and our items as a mirt model."""

import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from irt_adapters.r.findings import FINDING_FILES
from tests.pipeline.running import irtflow, table
from tests.validation.validating import OUT, assert_agrees, in_r, rscript, simulated, validate, written

pytestmark = pytest.mark.usefixtures("here")

NAMES = {"q1": '"); stop("x', "q2": "`a b`, é", "q3": "=1+1", "q4": "NA", "q5": "007", "q6": "<script>GROUP"}


@pytest.mark.parametrize("engine", ["mirt", "ltm"])
def test_rscript_reproduces_the_reported_numbers(request, engine):
    session = request.getfixturevalue("r" if engine == "mirt" else "ltm")
    file = written(simulated("3pl").rename(NAMES))
    assert_agrees(validate(session, file, f"validation.engine={engine}"))
    assert "<script>GROUP" not in (OUT / "validation.html").read_text("utf-8")
    moved = Path(shutil.move(OUT / "r", "the validator's copy"))
    assert not any(name in (moved / "validate.R").read_text() for name in (NAMES["q1"], NAMES["q2"]))
    assert rscript(moved / "validate.R").count("0.0e+00") == 2 * len(FINDING_FILES)
    for level in ("audit", "replication"):
        for name in FINDING_FILES:
            assert (moved / level / "rerun" / name).read_bytes() == (moved / level / name).read_bytes()


def test_exported_items_score_alike_in_mirt(r):
    file = written(simulated("4pl", "graded", "gpcm", "nominal", "rasch", length=2).rename(NAMES))
    models = ",".join(np.repeat(["4pl", "graded", "gpcm", "nominal", "rasch"], 2))
    irtflow(f"calibrate {file} --model {models} --D 1.7 --out fit")
    irtflow("export-mirt fit/items.csv --out model")
    rscript("model/model.R")
    score = """function(model, file) {
      model <- readRDS(model)
      responses <- utils::read.csv(file)[-1]
      scores <- mirt::fscores(model, response.pattern = responses, theta_lim = c(-10, 10), quadpts = 201)
      c(mirt::extract.mirt(model, "itemnames")[1:6], scores[, "F1"])
    }"""
    found = in_r(r, score, Path("model/model.rds").absolute(), Path(file).absolute())
    assert found[:6] == list(NAMES.values())
    assert np.array(found[6:], float) == pytest.approx(table("fit/scores.csv")["theta"].to_numpy(), abs=1e-4)


def test_a_second_validation_leaves_nothing_of_the_first(r):
    file = written(simulated("2pl"))
    validate(r, file, "calibration.model=2pl")
    verdict = validate(r, file, "calibration.model=rasch", "validation.replicate=false")
    assert_agrees(verdict, "Replication")
    assert not list(OUT.glob("r/replication/*"))
    assert "replication" not in rscript(OUT / "r/validate.R")
    assert set(pl.read_csv(OUT / "differences.csv", infer_schema=False)["level"]) == {"audit"}
