"""The HTML report of a calibration."""

from irt_pipeline.report.content import Anchors, RecordCounts, ReportContent
from irt_pipeline.report.page import write_report

__all__ = ["Anchors", "RecordCounts", "ReportContent", "write_report"]
