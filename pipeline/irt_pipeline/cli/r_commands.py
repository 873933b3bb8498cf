"""The commands that concern R."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from irt_pipeline.cli import options
from irt_pipeline.cli.binding import Invocation, command
from irt_pipeline.cli.commands import Folder, Responses, SettingsFile, app
from irt_pipeline.cli.options import Option

if TYPE_CHECKING:
    from irt_pipeline.jobs.outcome import Outcome

_VALIDATION = (
    Option("--engine", "validation.engine", "PACKAGE", "mirt (default) or ltm."),
    Option("--audit-only", "validation.replicate", None, "Skip R's own fit.", when_on=False),
    Option("--sample", "validation.sample", "N", "Replicate on N examinees, refitted here too."),
    Option("--sample-seed", "validation.seed", "N", "Seed of the sample (default 0)."),
    Option("--time-limit", "validation.time_limit", "SECONDS", "For R, at each level (default 3600)."),
)


@command(
    app,
    *_VALIDATION,
    *options.READING,
    *options.CALIBRATION,
    options.METRIC,
    *options.SCORING_AFTER_CALIBRATION,
    options.THREADS,
)
def validate(
    call: Invocation,
    responses: Responses,
    out: Folder,
    items: Annotated[
        Path | None, typer.Option(metavar="ITEMS.csv", help="Test these parameters, not a new calibration's.")
    ] = None,
    saved: Annotated[
        Path | None, typer.Option(metavar="FIT.rds", help="Compare with your own mirt or ltm fit.")
    ] = None,
    settings: SettingsFile = None,
) -> "Outcome":
    """Repeat a calibration in R's mirt or ltm, and compare.

    Writes verdict.json, differences.csv, validation.html, and in r/ a script with its data that needs only R.
    Exit status 3 means that the two differ.

    Example: irtflow validate exam.csv --model 2pl --out validation
    """
    from irt_adapters.r.session import open_session
    from irt_pipeline.validation.job import ValidationFiles, validate_file

    chosen = call.settings(settings)
    with open_session() as session:
        return validate_file(ValidationFiles(responses, items, saved), out, chosen, session, call.progress)


@command(app, *(option for option in options.CURVES if option.flag in ("--prior", "--summary")))
def export_mirt(
    call: Invocation, items: Annotated[Path, typer.Argument(metavar="ITEMS.csv")], out: Folder
) -> "Outcome":
    """Write an R script that builds these items as a mirt model."""
    from irt_pipeline.validation.export import export_items

    return export_items(items, out, call.settings(None))


@command(app)
def r_setup(
    call: Invocation,
    cran: Annotated[
        str, typer.Option(metavar="URL", envvar="IRTFLOW_CRAN", help="The CRAN mirror to take ltm from.")
    ] = "https://cloud.r-project.org",
) -> "Outcome":
    """Install R and mirt from conda-forge, and ltm from CRAN.

    Needs micromamba, mamba or conda. The folder is inside this Python environment, or else IRTFLOW_R.
    """
    from irt_pipeline.validation.environment import set_up_r

    return set_up_r(cran, call.progress)


@command(app)
def doctor(call: Invocation) -> "Outcome":
    """Say what validation needs, and what of it is installed."""
    from irt_pipeline.validation.environment import diagnose_environment

    return diagnose_environment()
