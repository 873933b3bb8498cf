"""The top of the report: whether the results can be used, and what to do first."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from irt_core import Calibration
from irt_pipeline.flags import Flag, Severity, most_serious_first
from irt_pipeline.report.wording import counted


@dataclass(frozen=True)
class Verdict:
    # A severity, or "clear".
    tone: str
    headline: str
    detail: str


@dataclass(frozen=True)
class Action:
    """The flags of one code and severity, under each message that they carry."""

    code: str
    severity: Severity
    advice: dict[str, list[Flag]]

    @property
    def n_items(self) -> int:
        return len({flag.item for flags in self.advice.values() for flag in flags} - {None})


def verdict(calibration: Calibration, flags: Sequence[Flag]) -> Verdict:
    if not calibration.converged:
        return Verdict("serious", "Do not use these results", "The calibration did not converge.")
    serious, warnings = (sum(flag.severity == level for flag in flags) for level in ("serious", "warning"))
    if serious:
        raised = counted(serious, "serious flag") + (
            f" and {counted(warnings, 'warning')}" if warnings else ""
        )
        return Verdict("serious", "Act before reporting scores", f"The calibration converged, with {raised}.")
    if warnings:
        detail = f"The calibration converged, with {counted(warnings, 'warning')} and no serious flag."
        return Verdict("warning", "Review the warnings", detail)
    return Verdict("clear", "Nothing to act on", "The calibration converged, and no check raised a warning.")


def actions(flags: Sequence[Flag]) -> list[Action]:
    """The most serious first. Any code will do, so a new check needs no change here."""
    grouped: dict[tuple[str, Severity], dict[str, list[Flag]]] = defaultdict(dict)
    for flag in most_serious_first(flags):
        grouped[flag.code, flag.severity].setdefault(flag.message, []).append(flag)
    return [Action(code, severity, advice) for (code, severity), advice in grouped.items()]
