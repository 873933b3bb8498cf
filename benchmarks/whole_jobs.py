"""Whole jobs in processes of their own, for wall time and peak memory."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.workloads import BANK, FITS, NATIONAL, Workload

IRTFLOW = str(Path(sys.executable).with_name("irtflow"))
PROGRAMME = """
[programme]
name = "benchmark"
files = "responses.dat"
[responses]
layout = "responses.layout.toml"
key = "responses.key.txt"
"""
BANK_JOB = f"""
import irt_core
truth = irt_core.random_items("2pl", {BANK.items})
responses = irt_core.simulate_sparse(truth, {BANK.examinees}, {BANK.each}).responses
result = irt_core.calibrate(responses, "2pl")
assert result.converged and result.standard_errors().columns["a"].min() > 0
"""


def _measure(job: str, command: list[str], folder: Path) -> list[str]:
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{job} failed.")
    return [job, f"{seconds:.1f}", f"{usage.ru_maxrss / (2**20 if sys.platform == 'darwin' else 2**10):.0f}"]


def write_exam(workload: Workload, shape: str, seed: int, folder: Path) -> None:
    sizes = ["--examinees", workload.examinees, "--length", workload.items, "--seed", seed]
    design = ["--model", workload.model, *(["--answered", workload.each] if workload.each else [])]
    simulation = [IRTFLOW, "simulate", "--out", ".", "--shape", shape, *map(str, sizes + design)]
    subprocess.run(simulation, cwd=folder, check=True, stdout=subprocess.DEVNULL)


def _exam_jobs(name: str, workload: Workload, seed: int) -> Iterator[list[str]]:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        write_exam(workload, "fixed", seed, folder)
        (folder / "programme.toml").write_text(PROGRAMME)
        reading = ["responses.dat", "--layout", "responses.layout.toml", "--key", "responses.key.txt"]
        for command in (
            ["calibrate", *reading, "--out", "fit"],
            ["score", *reading, "--items", "fit/items.csv", "--out", "scores.csv"],
            ["run", "programme.toml"],
        ):
            yield _measure(f"`irtflow {command[0]}`, {name}", [IRTFLOW, *command], folder)


def rows(seed: int) -> Iterator[list[str]]:
    for name, workload in {
        "small": FITS["small"],
        "dense-3pl": FITS["dense-3pl"],
        "national": NATIONAL,
    }.items():
        yield from _exam_jobs(name, workload, seed)
    yield _measure("Simulate and calibrate bank, with errors", [sys.executable, "-c", BANK_JOB], Path())
