"""The HTML report of a calibration."""

from irt_pipeline.report.content import RecordCounts, ReportContent
from irt_pipeline.report.page import write_report

__all__ = ["RecordCounts", "ReportContent", "write_report"]
