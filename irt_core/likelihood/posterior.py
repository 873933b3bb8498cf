"""From a block's log-likelihoods on the grid to its posteriors."""

from typing import NamedTuple

import numpy as np

from irt_core.arrays import Floats
from irt_core.likelihood.features import Features
from irt_core.likelihood.workers import Workers

# By item size: a node this far below an examinee's peak, in logs, adds nothing at that precision.
NEGLIGIBLE = {4: 15.0, 8: 33.0}
# Subnormal numbers slow both exp and the products after it many times over.
_FLOOR = 60.0


class Posterior(NamedTuple):
    """The nodes that matter to some examinee, and the unscaled density there, (nodes, examinees)."""

    window: slice
    density: Floats
    total: Floats
    peak: Floats

    @property
    def log_marginal(self) -> Floats:
        return np.log(self.total) + self.peak

    def moments(self, nodes: Floats) -> tuple[Floats, Floats]:
        """Each examinee's mean and variance."""
        inside = nodes[self.window]
        centre = inside.mean()
        powers = np.stack([inside - centre, (inside - centre) ** 2]).astype(self.density.dtype)
        first, second = powers @ self.density / self.total
        return first + centre, np.maximum(second - first**2, 0)


def log_joint(features: Features, table: Floats, workers: Workers, name: str = "log_joint") -> Floats:
    """The sum of a table (columns, Q) over each examinee's responses, in this thread's array of that name."""
    return features.sum_rows(table, workers.scratch(name, (table.shape[1], features.shape[0]), table.dtype))


def posterior(features: Features, table: Floats, workers: Workers, hint: slice | None = None) -> Posterior:
    """Valid until this thread's next block. With a hint, nodes outside it are tried only if its
    ends matter.
    """
    start, stop, _ = (hint or slice(None)).indices(table.shape[1])
    found = exponentiate(log_joint(features, table[:, start:stop], workers), start)
    if 0 < start == found.window.start or found.window.stop == stop < table.shape[1]:
        return posterior(features, table, workers)
    return found


def exponentiate(values: Floats, first_node: int = 0) -> Posterior:
    """The posteriors with these unscaled logs (nodes, examinees), which are overwritten."""
    peak = values.max(axis=0)
    values -= peak
    matters = np.flatnonzero(values.max(axis=1) > -NEGLIGIBLE[values.itemsize])
    first, last = int(matters[0]), int(matters[-1]) + 1
    density = values[first:last]
    np.maximum(density, np.full_like(peak, -_FLOOR), out=density)
    np.exp(density, out=density)
    return Posterior(slice(first_node + first, first_node + last), density, density.sum(axis=0), peak)
