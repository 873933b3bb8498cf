"""The one pass over the posteriors: each examinee's EAP and each group's expected counts."""

from dataclasses import dataclass

import numpy as np

from irt_core.arrays import Floats
from irt_core.errors import InputError
from irt_core.fit.evidence import Evidence
from irt_core.likelihood.design import Block

# The relative gap to the calibration's log-likelihood that rounding can explain.
_ROUNDING = 1e-6


@dataclass(frozen=True, eq=False)
class Posteriors:
    # Per row, NaN without a response.
    theta: Floats
    variance: Floats
    # Weighted, (groups, items, categories, Q) and (groups, Q).
    counts: Floats
    mass: Floats

    @classmethod
    def of(cls, evidence: Evidence) -> "Posteriors":
        design, nodes = evidence.sitting.design.in_ability_order(), evidence.nodes
        theta, variance = np.full((2, evidence.sitting.size), np.nan)

        def tally(block: Block) -> tuple[float, slice, Floats]:
            found, tally_of = evidence.posterior(block)
            weights, density = evidence.weights[block.rows], found.density
            theta[block.rows], variance[block.rows] = found.moments(nodes)
            density *= weights / found.total
            return float(weights @ found.log_marginal), found.window, tally_of(density)

        table_rows = design.table_rows(evidence.items)
        columns, log_likelihood = np.zeros((table_rows.shape[0], len(nodes))), 0.0
        widest = max(cohort.layout.width for cohort in design.cohorts)
        for block, (part, window, cells) in evidence.each(tally, design.blocks(2048), widest * len(nodes)):
            log_likelihood += part
            columns[block.cohort.columns, window] += cells
        _check_same_data(evidence, log_likelihood)

        group_of_column = np.repeat(
            [c.group for c in design.cohorts], [c.layout.width for c in design.cohorts]
        )
        counts, mass = [], []
        for group in range(design.n_groups):
            own = np.flatnonzero(group_of_column == group)
            # A lowest category is counted by subtraction, which can round to just below 0.
            cells = np.maximum(table_rows[own].T @ columns[own], 0)
            counts.append(evidence.by_item(cells))
            mass.append(cells[group - design.n_groups])
        return cls(theta, variance, np.array(counts), np.array(mass))


def _check_same_data(evidence: Evidence, log_likelihood: float) -> None:
    """Statistics from other rows, weights or keys than the calibration's would look right and be wrong."""
    found, fitted = log_likelihood * evidence.examinees.weight_scale, evidence.calibration.log_likelihood
    if not abs(found - fitted) <= _ROUNDING * abs(fitted):
        raise InputError(
            f"These responses have a log-likelihood of {found:.2f}, but the calibration's is {fitted:.2f}. "
            "Give the responses, form and sample that were calibrated. To judge known items on new "
            "responses, calibrate those with the items fixed."
        )
