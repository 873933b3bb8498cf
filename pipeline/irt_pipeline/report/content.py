"""What a report is made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from irt_core import Calibration, Scores, StandardErrors
from irt_pipeline.flags import Flag


@dataclass(frozen=True)
class RecordCounts:
    accepted: int
    # The number of records rejected for each reason. A reason names a rule and never quotes a record.
    rejected: Mapping[str, int] = field(default_factory=dict)

    @property
    def read(self) -> int:
        return self.accepted + sum(self.rejected.values())


@dataclass(frozen=True, eq=False)
class ReportContent:
    title: str
    calibration: Calibration
    errors: StandardErrors | None = None
    scores: Scores | None = None
    flags: Sequence[Flag] = ()
    records: RecordCounts | None = None
    # Nested mappings are shown with dotted names.
    settings: Mapping[str, object] = field(default_factory=dict)
    # The SHA-256 of each input, by file name.
    inputs: Mapping[str, str] = field(default_factory=dict)
    # The metric in which slopes are shown. The calibration itself always has D = 1.
    D: float = 1.0
