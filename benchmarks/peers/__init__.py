"""Other programs, each run in a process of its own on the same data and threads."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from irt_core.arrays import Floats, Ints

HERE = Path(__file__).parent
ENVIRONMENTS = Path(sys.prefix) / "peers"
THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS", "POLARS_MAX_THREADS")
EVERY_MODEL = ("2pl", "3pl", "graded", "gpcm")


@dataclass(frozen=True)
class Timing:
    seconds: float
    # Slope, intercepts and c per item. None when the time limit was reached first.
    parameters: Floats | None


@dataclass(frozen=True)
class Peer:
    name: str
    command: tuple[str, ...]
    task: str
    models: tuple[str, ...] = EVERY_MODEL

    def time(self, responses: Ints, model: str, threads: int, limit: float) -> Timing:
        with tempfile.TemporaryDirectory() as folder:
            data, result = Path(folder) / "responses", Path(folder) / "result.json"
            responses.tofile(data)
            arguments = [*self.command, str(data), str(responses.shape[1]), model, self.task, str(result)]
            environment = os.environ | dict.fromkeys(THREAD_VARIABLES, str(threads))
            try:
                done = subprocess.run(
                    arguments, env=environment, timeout=limit, capture_output=True, text=True
                )
            except subprocess.TimeoutExpired:
                return Timing(limit, None)
            if done.returncode:
                sys.exit(f"{self.name} failed:\n{done.stderr}")
            found = json.loads(result.read_text())
        return Timing(found["seconds"], np.array(found["parameters"], dtype=float))


def pypi_mirt(task: str) -> Peer:
    """The task is "squarem" (with our priors), "plain" (its defaults, without priors), "eap" or "wle"."""
    python = ENVIRONMENTS / "python" / Path(sys.executable).relative_to(sys.prefix)
    if not python.exists():
        uv = str(Path(sys.executable).parent / "uv")
        subprocess.run([uv, "venv", "-q", "--python", sys.executable, ENVIRONMENTS / "python"], check=True)
        subprocess.run([uv, "pip", "install", "-q", "--python", python, "mirt"], check=True)
    return Peer(f"PyPI mirt, {task}", (str(python), str(HERE / "pypi_mirt.py")), task)


def r_peers(rscript: str | None) -> list[Peer]:
    """mirt, TAM and dexterMML, as far as that R has them. Without an R, one is built from conda-forge."""
    rscript = rscript or shutil.which("Rscript") or _built_r()
    if not rscript:
        print("No R and no conda tool found, so the R peers are left out. Give --rscript.", file=sys.stderr)
        return []
    peers = []
    for package, models in {
        "mirt": EVERY_MODEL,
        "TAM": ("2pl", "gpcm"),
        "dexterMML": ("2pl", "gpcm"),
    }.items():
        loading = subprocess.run(
            [rscript, "-e", f"library({package}); library(jsonlite)"], capture_output=True
        )
        if loading.returncode:
            print(f"R lacks {package} or jsonlite, so {package} is left out.", file=sys.stderr)
        else:
            peers.append(Peer(f"R {package}", (rscript, str(HERE / "fit.R")), package, models))
    return peers


def _built_r() -> str | None:
    rscript = ENVIRONMENTS / "r/bin/Rscript"
    tool = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if tool and not rscript.exists():
        creation = ["create", "-y", "-q", "-p", str(ENVIRONMENTS / "r"), "-c", "conda-forge"]
        subprocess.run([tool, *creation, "r-mirt", "r-tam", "r-jsonlite"], check=True)
    return str(rscript) if rscript.exists() else None
