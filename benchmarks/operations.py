"""Everything but the fit, each timed against the fit or the peer that it is meant to beat."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import irt_core
from benchmarks.fits import fit, median_seconds
from benchmarks.peers import pypi_mirt
from benchmarks.workloads import FITS


def row(task: str, seconds: float, yardstick: str, other: float) -> list[str]:
    return [task, f"{seconds:.3f}", yardstick, f"{other:.3f}", f"{seconds / other:.2f}"]


def scoring(seed: int, threads: int, limit: float) -> Iterator[list[str]]:
    options = irt_core.Scoring(threads=threads)
    for name in ("dense-2pl", "dense-3pl"):
        workload = FITS[name]
        responses, items = workload.simulate(seed), workload.true_items(seed)
        for method in ("eap", "wle"):
            own = median_seconds(partial(irt_core.score, responses, items, method, options), runs=11)
            theirs = pypi_mirt(method).time(responses, workload.model, threads, limit).seconds
            yield row(f"{method.upper()}, {name}", own, "PyPI mirt", theirs)


def beside_fits(seed: int, threads: int) -> Iterator[list[str]]:
    small, dense = FITS["small"].simulate(seed), FITS["dense-3pl"].simulate(seed)
    small_fit = median_seconds(lambda: fit(small, "3pl", threads))
    dense_fit = median_seconds(lambda: fit(dense, "3pl", threads))
    fits = [fit(dense, "3pl", threads) for _ in range(5)]
    errors = median_seconds(lambda: fits.pop().standard_errors())
    yield row("Standard errors, dense-3pl", errors, "its fit", dense_fit)

    base, other = (irt_core.random_items("3pl", 200, seed=seed + form) for form in range(2))
    moved = base.rescale(1.2, 0.3)
    tasks: dict[str, Callable[[], object]] = {
        "Link 200 items by four methods": lambda: irt_core.link(base, moved),
        "Equate two 200-item forms, true score": lambda: irt_core.equate(other, base, "true_score"),
        "Equate two 200-item forms, observed score": lambda: irt_core.equate(other, base, "observed_score"),
    }
    for task, work in tasks.items():
        yield row(task, median_seconds(work), "the small fit", small_fit)


def tenfold(seed: int, threads: int) -> Iterator[list[str]]:
    for name in ("dense-2pl", "dense-3pl", "graded", "gpcm"):
        usual = FITS[name]
        times = []
        for workload in (replace(usual, examinees=10 * usual.examinees), usual):
            responses = workload.simulate(seed)
            times.append(median_seconds(partial(fit, responses, usual.model, threads), runs=3))
        yield row(f"Fit, {name} with ten times the examinees", times[0], "the usual size", times[1])
