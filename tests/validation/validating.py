"""Validating in the tests' shared R process, and making the data for it."""

import json
import subprocess
from pathlib import Path

import numpy as np
import polars as pl

from irt_adapters.r.installation import find_installation
from irt_core import random_items, simulate
from irt_pipeline.settings.loading import load_settings, parse_assignment
from irt_pipeline.validation.job import ValidationFiles, validate_file

OUT = Path("validation")


def validate(session, responses, *assignments, items=None, saved=None):
    """The verdict, from settings written as for --set."""
    settings = load_settings(None, map(parse_assignment, ["threads=1", *assignments]))
    files = ValidationFiles(Path(responses), items and Path(items), saved and Path(saved))
    outcome = validate_file(files, OUT, settings, session, lambda activity: None)
    verdict = json.loads((OUT / "verdict.json").read_text("utf-8"))
    assert outcome.held != verdict["agrees"]
    return verdict


def assert_agrees(verdict, *not_compared):
    """At both levels, and with nothing left out but what is named."""
    differing = {
        (level, name): check["largest_difference"]
        for level, found in verdict["levels"].items()
        for name, check in found["checks"].items()
        if check["status"] == "differs"
    }
    assert not differing
    assert verdict["agrees"]
    optional = {"Reported scores and levels", "b of flat items"}
    implied = {"Standard errors"} if "Replication" in not_compared else set()
    assert set(verdict["not_compared"]) - optional == {*not_compared, *implied}
    assert all(
        level["checks"]["Item parameters"]["largest_difference"] < 1e-3
        for level in verdict["levels"].values()
    )


def explanation(verdict, level):
    return " ".join(verdict["levels"][level]["explanation"])


def simulated(*models, length=6, examinees=800, seed=1):
    """So many items of each model, named q1, q2, ..., and a second half that is abler than the first."""
    theta = np.random.default_rng(seed).normal(np.arange(examinees) >= examinees / 2) - 0.5
    parts = [
        simulate(random_items(model, length, 4, seed + number), theta, seed=seed + number).responses
        for number, model in enumerate(models)
    ]
    columns = {f"q{number}": column for number, column in enumerate(np.hstack(parts).T, start=1)}
    return pl.DataFrame({"id": np.arange(examinees), **columns})


def written(table, name="responses.csv"):
    table.write_csv(name)
    return name


def in_r(session, source, *arguments, seconds=300):
    """The strings that an R function of the arguments returns."""
    script = Path("trial.R").absolute()
    script.write_text(f"trial <- {source}", "utf-8")
    return session.call(script, "trial", *arguments, seconds=seconds)


def rscript(script):
    environment = find_installation().environment | {"OPENBLAS_NUM_THREADS": "1"}
    return subprocess.run(
        ["Rscript", script], env=environment, capture_output=True, text=True, check=True
    ).stdout
