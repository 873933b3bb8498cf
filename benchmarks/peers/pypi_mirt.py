"""Times PyPI's mirt in its own environment. Arguments: data file, items, model, task, result file."""

import json
import sys
import time
from pathlib import Path

import mirt
import numpy as np
from mirt.estimation.priors import BetaPrior, NormalPrior

data, n_items, model, task, result = sys.argv[1:]
responses = np.fromfile(data, np.int8).reshape(-1, int(n_items)).astype(int)
options = {
    "model": {"graded": "GRM"}.get(model, model.upper()),
    "n_quadpts": 61,
    "compute_standard_errors": False,
    "accelerate": "none" if task == "plain" else "squarem",
}
if model == "3pl" and task == "squarem":
    options["priors"] = {"guessing": BetaPrior(5, 17), "discrimination": NormalPrior(1.5, 2.5)}

mirt.fit_mirt(responses[:300, :5], max_iter=1, **options)
start = time.perf_counter()
if task in ("plain", "squarem"):
    fit = mirt.fit_mirt(responses, **options)
    seconds = time.perf_counter() - start
else:
    fit = mirt.fit_mirt(responses[:3000], max_iter=5, **options)
    times = []
    for _ in range(5):
        start = time.perf_counter()
        mirt.fscores(fit, responses, method=task.upper(), n_quadpts=61, n_jobs=-1)
        times.append(time.perf_counter() - start)
    seconds = float(np.median(times))

found = fit.model.parameters
a = found["discrimination"].reshape(-1, 1)
b = next(found[name] for name in ("difficulty", "thresholds", "steps") if name in found).reshape(len(a), -1)
intercepts = -a * (np.cumsum(b, axis=1) if model == "gpcm" else b)
parameters = np.column_stack([a, intercepts, *([found["guessing"]] if model == "3pl" else [])])
Path(result).write_text(json.dumps({"seconds": seconds, "parameters": parameters.tolist()}))
