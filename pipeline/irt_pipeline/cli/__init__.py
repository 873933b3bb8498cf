"""The irtflow command. Only typer is imported until a command runs, so that --help is quick."""

import io
import sys

from irt_pipeline.cli import r_commands as r_commands
from irt_pipeline.cli import scale_commands as scale_commands
from irt_pipeline.cli.commands import app


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal cannot show must not fail a run that is complete.
        sys.stdout.reconfigure(errors="backslashreplace")
    app(prog_name="irtflow")
