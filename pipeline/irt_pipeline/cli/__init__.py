"""The irtflow command. Only typer is imported until a command runs, so that --help is quick."""

from irt_pipeline.cli.commands import app


def main() -> None:
    app(prog_name="irtflow")
