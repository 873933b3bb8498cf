"""A programme file, from its exam files to the warehouse."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from irt_adapters.tables.text import sha256
from irt_adapters.warehouse.runs import Run, open_warehouse
from irt_adapters.warehouse.sources import Source
from irt_core import InputError
from irt_pipeline.jobs.outcome import Outcome, calibration_outcome
from irt_pipeline.settings import Settings
from irt_pipeline.settings.sections import ProgrammeSection
from irt_pipeline.steps.analysis import analyse
from irt_pipeline.steps.outputs import protect, remove, staging
from irt_pipeline.steps.progress import Progress
from irt_pipeline.steps.results import (
    RESULT_FILES,
    SUMMARY,
    Heading,
    settings_used,
    summary_text,
    write_results,
)
from irt_pipeline.steps.sources import calibration_sources, find_exam_files
from irt_pipeline.steps.store import warehouse_rows
from irt_pipeline.validation.gate import audited

_HELD = "held"


def run_programme(file: Path, settings: Settings, progress: Progress) -> Outcome:
    if (programme := settings.programme) is None:
        raise InputError(f"{file}: programme: A [programme] section with a name and files is missing.")
    sources = _sources(file, programme, settings)
    run_id = _identify(settings, sources, file.parent)
    facts = {"Programme": programme.name, "Run": run_id, "Warehouse": str(programme.warehouse)}
    inputs = [file, programme.warehouse, *(source.path for source in sources)]
    held = programme.results / _HELD
    protect(held, RESULT_FILES, inputs)

    with staging(programme.results, RESULT_FILES, inputs) as outputs:
        with open_warehouse(programme.warehouse) as warehouse:
            if warehouse.current_run(programme.name) == run_id and _holds(programme.results, run_id):
                remove(held, RESULT_FILES)
                headline = "Nothing has changed since this run was published."
                return Outcome(headline, facts | {"Results": str(programme.results)})

        analysis = audited(analyse(sources, settings, progress), progress)
        progress("Writing the results")
        summary = write_results(analysis, outputs.stage, Heading(programme.name, run_id, file.parent))
        passed = analysis.calibration.converged
        log_likelihood = analysis.calibration.log_likelihood
        run = Run(
            run_id, programme.name, version("irtflow"), passed, log_likelihood, summary_text(summary), sources
        )

        progress("Storing the run")
        # The files move under the warehouse's lock, so that they are always those of its current run.
        with open_warehouse(programme.warehouse) as warehouse:
            warehouse.store(run, warehouse_rows(analysis))
            if passed:
                remove(held, RESULT_FILES)
                written = outputs.publish()
            else:
                held.mkdir(exist_ok=True)
                written = replace(outputs, folder=held).publish()
            current = warehouse.current_run(programme.name)
    if not passed:
        facts["Published"] = f"nothing new; run {current} stays current" if current else "nothing"
    outcome = calibration_outcome(analysis, written)
    return replace(outcome, facts=facts | dict(outcome.facts))


def _sources(file: Path, programme: ProgrammeSection, settings: Settings) -> list[Source]:
    """A wildcard may also catch the key and the like, which are not exam files."""
    others = [file, *(source.path for source in calibration_sources([], settings))]
    found = find_exam_files(programme.files, file.parent)
    if not (exams := [path for path in found if not any(map(path.samefile, others))]):
        raise InputError(f"{file}: programme.files: no exam file matches.")
    return calibration_sources(exams, settings, file.parent)


def _identify(settings: Settings, sources: Sequence[Source], folder: Path) -> str:
    """A hash of all that can change a result. Where it is written, and on how many threads, cannot."""
    used = settings_used(settings, folder)
    used |= {"threads": None, "programme": used["programme"]["name"]}
    inputs = [version("irtflow"), used, [(source.role, source.name, source.sha256) for source in sources]]
    return hashlib.sha256(json.dumps(inputs).encode()).hexdigest()[:20]


def _holds(folder: Path, run_id: str) -> bool:
    """Whether the folder has all the files of that run, as they were written."""
    try:
        summary = json.loads((folder / SUMMARY).read_text("utf-8"))
        hashes = summary["outputs"].items()
        return summary["run_id"] == run_id and all(sha256(folder / name) == sha for name, sha in hashes)
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return False
