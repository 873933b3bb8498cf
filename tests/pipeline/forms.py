"""Three simulated forms with known truth, calibrated apart, for the tests of linking and equating."""

import json
from pathlib import Path

import numpy as np
import polars as pl

from irt_core import Items, Population, simulate
from tests.pipeline.running import irtflow

POOL = Items.of(
    "2pl",
    names=[f"q{number}" for number in range(1, 41)],
    a=np.resize([0.9, 1.3, 1.7], 40),
    b=np.resize([-1.5, 0.8, -0.4, 1.4, 0.2, -0.9, 0.5], 40),
)
# old and mid share q11 to q20, mid and new q21 to q30. In mid, q15 has become harder.
FORMS = {"old": (0, Population()), "mid": (10, Population(0.5, 1.44)), "new": (20, Population(-0.3, 0.81))}


def make_forms(folder):
    for seed, (name, (first, group)) in enumerate(FORMS.items()):
        form = POOL.select(POOL.names[first : first + 20])
        drift = (np.array(form.names) == "q15") * (name == "mid")
        form = Items.of("2pl", names=form.names, a=form.a, b=form.b + drift)
        responses = simulate(form, 3000, group, seed=seed).responses
        pl.DataFrame(responses, list(form.names)).write_csv(folder / f"{name}.csv")
        metric = 1.7 if name == "mid" else 1
        irtflow(f"calibrate --model 2pl --D {metric} --out", folder / name, folder / f"{name}.csv")


def record(path):
    return json.loads(Path(path).read_text("utf-8"))
