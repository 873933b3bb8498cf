"""The record that a job leaves of its findings, and of what they were made from."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path

from irt_adapters.tables import write_table
from irt_adapters.warehouse.sources import Source
from irt_pipeline.flags import Flag, flags_frame
from irt_pipeline.steps.results import summary_text

FLAGS = "flags.csv"


def write_record(
    path: Path, findings: Mapping[str, object], flags: Sequence[Flag], used: object, sources: Sequence[Source]
) -> None:
    """As JSON, with flags.csv beside it. `used` holds the settings."""
    write_table(path.parent / FLAGS, flags_frame(flags))
    inputs = [{"role": source.role, "name": source.name, "sha256": source.sha256} for source in sources]
    record = {"irtflow": version("irtflow"), **findings, "settings": used, "inputs": inputs}
    path.write_text(summary_text(record), encoding="utf-8")
