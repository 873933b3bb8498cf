"""The report as one HTML file."""

from html import escape
from pathlib import Path

from irt_pipeline.report.content import ReportContent


def write_report(path: Path, content: ReportContent) -> None:
    flags = "".join(f"<li>{escape(flag.message)}</li>" for flag in content.flags)
    path.write_text(f"<!doctype html><h1>{escape(content.title)}</h1><ul>{flags}</ul>", encoding="utf-8")
