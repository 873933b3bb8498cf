"""One level of validation: R is given a claim, and its findings are compared."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from irt_adapters.r.case import Case, write_case
from irt_adapters.r.findings import Findings, read_findings
from irt_adapters.r.script import write_validation_script
from irt_adapters.r.session import Session
from irt_core import LinearScale
from irt_pipeline.validation.checks import Check, Status
from irt_pipeline.validation.claim import Claim
from irt_pipeline.validation.explanation import explain
from irt_pipeline.validation.likelihood import likelihood_checks
from irt_pipeline.validation.parameters import curve_check, error_checks, parameter_checks, side_by_side
from irt_pipeline.validation.scores import score_checks

SCRIPT = "validate.R"


@dataclass(frozen=True, eq=False)
class Comparison:
    case: Case
    findings: Findings
    # Our parameters beside R's.
    estimates: pl.DataFrame
    checks: dict[str, Check]
    explanation: Sequence[str]

    @property
    def agrees(self) -> bool:
        return not self.having("differs")

    @property
    def engine(self) -> str:
        summary = self.findings.summary
        return f"{self.case.engine} {summary['engine_version']} in R {summary['r_version']}"

    def having(self, status: Status) -> list[Check]:
        return [check for check in self.checks.values() if check.status == status]


def compare(claim: Claim, case: Case, session: Session, folder: Path, seconds: float) -> Comparison:
    """Leaves the script in `folder`, and the level's tables in a folder beside it."""
    tables = folder.absolute() / case.level
    write_case(tables, case)
    write_validation_script(folder / SCRIPT, case.engine)
    session.require(case.engine, seconds)
    session.call(folder.absolute() / SCRIPT, "run_case", tables, seconds=seconds)
    findings = read_findings(tables)
    estimates = side_by_side(case, findings)
    found = [
        *likelihood_checks(claim, case, findings),
        *parameter_checks(claim, case, estimates),
        *(error_checks(claim, case, estimates) if case.level == "replication" else ()),
        curve_check(case, findings),
        *score_checks(claim, case, findings),
    ]
    if claim.link != LinearScale():
        found.append(Check("Link", "R takes its two constants as given, and applies them for the scores."))
    if claim.sitting.settings.equating.forms:
        found.append(Check("Equating", "R is not given the conversion tables."))
    if case.saved:
        found.append(Check("Saved errors and scores", "R computed its own, at the peak that it reached."))
        if others := findings.number("saved_items") - case.items.usable.sum():
            found.append(Check("Other saved items", f"The saved fit has {others:.0f} more than irtflow's."))
    checks = {check.name: check for check in found}
    return Comparison(case, findings, estimates, checks, list(explain(case, findings, estimates, checks)))
