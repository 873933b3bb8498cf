"""What the levels add up to: a sentence, a document and a table of differences."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from irt_core.errors import listed
from irt_pipeline.validation.checks import Check
from irt_pipeline.validation.comparison import Comparison
from irt_pipeline.validation.parameters import ERRORS, PARAMETERS, SAVED_PARAMETERS

# Of a check with a row per examinee, the table holds only the worst.
_MOST_EXAMINEES = 50


@dataclass(frozen=True, eq=False)
class Verdict:
    # The audit, and then any replication.
    levels: Sequence[Comparison]

    @property
    def agrees(self) -> bool:
        return all(level.agrees for level in self.levels)

    @property
    def items(self) -> list[str]:
        """Those whose parameters differ, the worst first."""
        checks = (level.checks.get(name) for level in self.levels for name in (PARAMETERS, SAVED_PARAMETERS))
        return list(dict.fromkeys(name for check in checks if check for name in check.culprits))

    @property
    def headline(self) -> str:
        engine = self.levels[0].engine
        if self.agrees:
            return f"Agrees with {engine}, in all that was compared."
        differing = dict.fromkeys(
            check.name.lower() for level in self.levels for check in level.having("differs")
        )
        return f"Differs from {engine}: {listed(self.items or differing)}."

    @property
    def not_compared(self) -> dict[str, str]:
        """Each thing left out, and why."""
        left = {check.name: check.note for level in self.levels for check in level.having("not_compared")}
        if len(self.levels) == 1:
            left["Replication"] = "Only the audit was run: R fitted nothing from its own starting values."
            left[ERRORS] = "They are compared in the replication."
        elif (sample := len(self.levels[1].case.weights)) < len(self.levels[0].case.weights):
            left["Whole replication"] = f"R's own fit and the standard errors are of a sample of {sample:,}."
        return left

    def document(self) -> dict[str, Any]:
        return {
            "agrees": self.agrees,
            "verdict": self.headline,
            "engine": self.levels[0].engine,
            "items_that_differ": self.items,
            "not_compared": self.not_compared,
            "levels": {level.case.level: _level_document(level) for level in self.levels},
        }

    def differences(self) -> pl.DataFrame:
        return pl.concat(_rows(level, check) for level in self.levels for check in level.checks.values())


def _level_document(level: Comparison) -> dict[str, Any]:
    checks = {
        name: {
            "status": check.status,
            "largest_difference": check.largest,
            "tolerance": check.tolerance,
            "compared": len(check.rows),
            "differing": len(check.rows) - check.ranked["agrees"].sum(),
            "note": check.note,
        }
        for name, check in level.checks.items()
    }
    objective = {side: level.findings.number(f"objective_of_{side}") for side in ("irtflow", "start", "peak")}
    return {
        "agrees": level.agrees,
        "examinees": len(level.case.weights),
        "objective": objective,
        "explanation": level.explanation,
        "checks": checks,
    }


def _rows(level: Comparison, check: Check) -> pl.DataFrame:
    rows = check.ranked if len(check.rows) else check.ranked.clear(1)
    rows = rows.head(_MOST_EXAMINEES) if check.by_examinee else rows
    statuses = {True: "agrees", False: "differs"}
    return rows.select(
        pl.lit(level.case.level).alias("level"),
        pl.lit(check.name).alias("check"),
        pl.exclude("agrees"),
        tolerance=pl.lit(check.tolerance, pl.Float64),
        status=pl.col("agrees").replace_strict(statuses, default="not_compared"),
    )
