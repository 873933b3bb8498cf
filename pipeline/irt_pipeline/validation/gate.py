"""The audit as a gate of the nightly run."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from irt_adapters.r.session import open_session
from irt_pipeline.flags import Flag, most_serious_first
from irt_pipeline.steps.analysis import Analysis
from irt_pipeline.steps.progress import Progress
from irt_pipeline.validation.cases import case_of
from irt_pipeline.validation.claim import claim_of
from irt_pipeline.validation.comparison import Comparison, compare
from irt_pipeline.validation.parameters import PARAMETERS
from irt_pipeline.validation.verdict import Verdict


def audited(analysis: Analysis, progress: Progress) -> Analysis:
    """Under [validation], estimates that R does not confirm are not final, and so have no scores."""
    if (chosen := analysis.settings.validation) is None or analysis.sheet is None:
        return analysis
    progress(f"Auditing in {chosen.engine}")
    claim = claim_of(analysis)
    case = case_of(claim, "audit", chosen)
    with open_session() as session, TemporaryDirectory(prefix="irtflow-audit-") as folder:
        audit = compare(claim, case, session, Path(folder), chosen.time_limit)
    analysis = replace(analysis, flags=most_serious_first([*_flags(audit), *analysis.flags]))
    if audit.agrees:
        return analysis
    verdict = f"Held by the audit. {Verdict([audit]).headline}"
    calibration = replace(analysis.calibration, converged=False, verdict=verdict)
    diagnostics = replace(analysis.diagnostics, person_fit=None)
    return replace(
        analysis, calibration=calibration, diagnostics=diagnostics, errors=None, sheet=None, linked=None
    )


def _flags(audit: Comparison) -> Iterator[Flag]:
    if audit.agrees:
        check, verdict = audit.checks[PARAMETERS], Verdict([audit])
        message = f"{verdict.headline} Not compared: {'; '.join(verdict.not_compared).lower()}."
        yield Flag("audit_passed", "note", None, check.largest, check.tolerance, message)
    for check in audit.having("differs"):
        message = f"{check.name}: {audit.engine} differs. {' '.join(audit.explanation)}"
        worst = check.ranked.filter(agrees=False).unique("subject", keep="first", maintain_order=True)
        named = worst.select("subject", "difference").rows() if check.name == PARAMETERS else ()
        for item, difference in named or [(None, check.largest)]:
            yield Flag("audit_failed", "serious", item, difference, check.tolerance, message)
