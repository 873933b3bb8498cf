"""The default checks and the report, as `irtflow calibrate` runs them."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.fits import median_seconds
from benchmarks.operations import row
from benchmarks.peers import r_peers
from benchmarks.whole_jobs import write_exam
from benchmarks.workloads import FITS
from irt_pipeline.report import write_report
from irt_pipeline.settings import load_settings
from irt_pipeline.steps.analysis import Analysis, analyse
from irt_pipeline.steps.calibrate import calibrate_sitting
from irt_pipeline.steps.diagnose import diagnose
from irt_pipeline.steps.results import Heading, report_content
from irt_pipeline.steps.screen import screen
from irt_pipeline.steps.sources import calibration_sources

_R_LIMIT = 600


def rows(seed: int, threads: int, rscript: str | None) -> Iterator[list[str]]:
    with tempfile.TemporaryDirectory() as folder:
        dense = _analysis("dense-3pl", "fixed", "responses.dat", seed, threads, Path(folder))
        checks = median_seconds(partial(_check, dense))
        yield row("Default diagnostics, dense-3pl", checks, "its fit", _fit_seconds(dense))
        for peer in (peer for peer in r_peers(rscript) if peer.task == "mirt"):
            timing = replace(peer, task="diagnostics").time(
                FITS["dense-3pl"].simulate(seed), "3pl", threads, _R_LIMIT
            )
            yield row("The same", checks, "R mirt's itemfit, personfit and Q3", timing.seconds)
    with tempfile.TemporaryDirectory() as folder:
        sparse, page = (
            _analysis("sparse", "long", "responses.csv", seed, threads, Path(folder)),
            Path(folder, "r.html"),
        )
        building = median_seconds(
            lambda: write_report(page, report_content(sparse, Heading("sparse"))), runs=3
        )
        yield row(
            f"Report of 1,000 items ({page.stat().st_size / 1e6:.1f} MB)",
            building,
            "the sparse fit",
            _fit_seconds(sparse),
        )


def _analysis(name: str, shape: str, file: str, seed: int, threads: int, folder: Path) -> Analysis:
    write_exam(FITS[name], shape, seed, folder)
    settings = load_settings(None, [(["calibration", "model"], FITS[name].model), (["threads"], threads)])
    return analyse(calibration_sources([folder / file], settings), settings, _quiet)


def _check(analysis: Analysis) -> None:
    diagnose(analysis.sitting, analysis.calibration, screen(analysis.sitting, _quiet), _quiet)


def _fit_seconds(analysis: Analysis) -> float:
    return median_seconds(partial(calibrate_sitting, analysis.sitting, analysis.settings, _quiet), runs=3)


def _quiet(_: str) -> None:
    """Progress that shows nothing."""
