"""The E-step: one pass over the examinees, two matrix products per block."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from irt_core.arrays import Floats
from irt_core.likelihood.design import Block, Design
from irt_core.likelihood.features import Features
from irt_core.likelihood.posterior import Posterior, posterior
from irt_core.likelihood.workers import Workers

# Nodes tried on each side of a block's last window.
_MARGIN = 2


@dataclass(eq=False)
class Batch:
    """A block made ready for many passes."""

    features: Features
    weights: Floats
    columns: slice
    hint: slice | None = None


class Batches:
    """The weighted examinees of a design, or a sample of them whose weights sum to 1 / thinning of all."""

    def __init__(self, design: Design, weights: Floats, workers: Workers, thinning: int = 1) -> None:
        sample = design.thinned(thinning)
        inflation = {
            part: weights[whole.rows].sum() / (thinning * weights[part.rows].sum()) if thinning > 1 else 1.0
            for whole, part in zip(design.cohorts, sample.cohorts, strict=True)
        }

        def prepare(block: Block) -> Batch:
            return Batch(
                sample.features(block), weights[block.rows] * inflation[block.cohort], block.cohort.columns
            )

        # A small sample is cut in two, so that it too is shared among threads.
        size = sum(len(cohort.rows) for cohort in sample.cohorts)
        self.batches = workers.map(prepare, sample.blocks(most=int(np.clip(size // 2 + 1, 1024, 4096))))
        self.thinning = thinning
        # The work of one pass at one node, in multiplications.
        self.cost = sum(len(cohort.rows) * cohort.layout.cost for cohort in sample.cohorts)

    def expect(
        self,
        table: Floats,
        table_rows: sparse.csr_array,
        workers: Workers,
        precise: bool,
    ) -> tuple[float, Floats]:
        """The log-likelihood and the expected count of every cell of the table (rows, Q).

        A precise pass is in double precision and tries every node for every examinee.
        """
        tables = (table_rows @ table).astype(np.float64 if precise else np.float32, copy=False)

        def tally(batch: Batch) -> tuple[float, slice, Floats]:
            features = batch.features.ready(tables.dtype, workers)
            found = posterior(features, tables[batch.columns], workers, None if precise else batch.hint)
            window, density = found.window, found.density
            batch.hint = slice(max(window.start - _MARGIN, 0), window.stop + _MARGIN)
            density *= (batch.weights / found.total).astype(density.dtype)
            return float(batch.weights @ found.log_marginal), window, features.tally(density)

        log_likelihood, counts = 0.0, np.zeros(tables.shape)
        for batch, (part, window, cells) in zip(self.batches, workers.map(tally, self.batches), strict=True):
            log_likelihood += part
            counts[batch.columns, window] += cells
        return log_likelihood, table_rows.T @ counts

    def totals(
        self,
        table: Floats,
        table_rows: sparse.csr_array,
        workers: Workers,
        summarise: Callable[[Floats, Posterior], Floats],
    ) -> Floats:
        """For each table row, the sum (rows, k) over those with that response of k numbers per examinee.

        `summarise` makes the numbers (k, examinees) from a block's weights and posteriors.
        """
        tables = (table_rows @ table).astype(np.float32)

        def tally(batch: Batch) -> Floats:
            features = batch.features.ready(tables.dtype, workers)
            found = posterior(features, tables[batch.columns], workers, batch.hint)
            return features.tally(summarise(batch.weights, found).astype(tables.dtype))

        sums = None
        for batch, part in zip(self.batches, workers.stream(tally, self.batches), strict=True):
            sums = np.zeros((len(tables), part.shape[1])) if sums is None else sums
            sums[batch.columns] += part
        return np.asarray(table_rows.T @ sums)

    def forget_windows(self) -> None:
        for batch in self.batches:
            batch.hint = None
