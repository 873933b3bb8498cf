"""One form's item estimates."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from irt_core.arrays import Floats
from irt_core.covariance import ItemCovariance, parameter_labels
from irt_core.items import Family, Items


@dataclass(frozen=True, eq=False)
class Estimates:
    """The items of one separately calibrated form."""

    name: str
    items: Items
    covariance: ItemCovariance | None

    @cached_property
    def labels(self) -> tuple[tuple[str, str], ...]:
        return tuple(parameter_labels(self.items))

    def widen(self, subset: Items, derivatives: Sequence[Floats]) -> Floats:
        """Derivatives (n, m, columns) for each family of `subset`, as one matrix over `labels`."""
        place = {label: column for column, label in enumerate(self.labels)}
        narrow = np.hstack([block.reshape(len(block), -1) for block in derivatives])
        wide = np.zeros((len(narrow), len(self.labels)))
        wide[:, [place[label] for label in parameter_labels(subset)]] = narrow
        return wide

    def propagate(self, jacobian: Floats) -> Floats:
        """The covariance of quantities with that Jacobian over `labels`. NaN without a covariance."""
        if self.covariance is None:
            return np.full((len(jacobian),) * 2, np.nan)
        used = np.flatnonzero(jacobian.any(axis=0))
        matrix = self.covariance.among([self.labels[column] for column in used])
        return np.asarray(jacobian[:, used] @ (matrix @ jacobian[:, used].T))


def rescaled_by_working(moved: Family, A: float, B: float) -> Floats:
    """The derivatives of a rescaled family's columns in its former working parameters, (m, columns, p)."""
    # Rescaling is linear in the working parameters, so its matrix is its effect on the identity.
    return np.asarray(moved.columns_by_working() @ moved.model.rescale(np.eye(moved.params.shape[1]), A, B).T)
