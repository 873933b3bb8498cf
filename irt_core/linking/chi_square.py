"""Lord's (1980) chi-square: each anchor's change against the sum of its two covariance matrices."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from irt_core.arrays import Floats
from irt_core.covariance import ItemCovariance
from irt_core.items import Items
from irt_core.linking.anchors import Anchors
from irt_core.linking.estimates import rescaled_by_working

# A correlation matrix has no variance along an axis whose eigenvalue is below this.
_NO_VARIANCE = 1e-9


@dataclass(frozen=True, eq=False)
class LordsTest:
    """Keeps what does not depend on the constants, as screening repeats the test after each removal."""

    anchors: Anchors

    def under(self, A: float, B: float) -> tuple[Floats, Floats]:
        """The statistics and their degrees of freedom. NaN for an anchor without a usable covariance."""
        statistic, df = np.full((2, len(self.anchors)), np.nan)
        if self._prepared is None:
            return statistic, df
        values, spreads, working = self._prepared
        for family, of_working in zip(self.anchors.new.families, working, strict=True):
            at, size = family.positions, len(family.model.columns)
            moved = replace(family, params=family.model.rescale(family.params, A, B))
            jacobian = rescaled_by_working(moved, A, B)
            change = moved.values - values[at, :size]
            spread = spreads[at, :size, :size] + jacobian @ of_working @ jacobian.mT
            known = np.isfinite(spread).all(axis=(1, 2)) & spread.any(axis=(1, 2))
            statistic[at[known]], df[at[known]] = _quadratic_form(change[known], spread[known])
        return statistic, df

    @cached_property
    def _prepared(self) -> tuple[Floats, Floats, list[Floats]] | None:
        """Base values and covariances by anchor, and the new working parameters' covariances by family."""
        anchors = self.anchors
        base, new = (form.covariance for form in anchors.forms)
        if base is None or new is None:
            return None
        width = max(len(family.model.columns) for family in anchors.base.families)
        values, spreads = np.zeros((len(anchors), width)), np.zeros((len(anchors), width, width))
        for family, block in zip(anchors.base.families, _item_blocks(base, anchors.base), strict=True):
            values[family.positions, : block.shape[1]] = family.values
            spreads[family.positions, : block.shape[1], : block.shape[1]] = block
        inverses = [family.working_by_columns() for family in anchors.new.families]
        blocks = zip(inverses, _item_blocks(new, anchors.new), strict=True)
        return values, spreads, [inverse @ block @ inverse.mT for inverse, block in blocks]


def _item_blocks(covariance: ItemCovariance, items: Items) -> list[Floats]:
    """Each item's own covariance, (m, columns, columns) per family."""
    place = {label: row for row, label in enumerate(covariance.labels)}
    blocks: list[Floats] = []
    for family in items.families:
        names, columns = [items.names[j] for j in family.positions.tolist()], family.model.columns
        at = np.array([place.get((name, c), -1) for name in names for c in columns]).reshape(len(names), -1)
        rows, others = np.broadcast_arrays(at[:, :, None], at[:, None, :])
        block, known = np.zeros(rows.shape), (rows >= 0) & (others >= 0)
        if known.any():
            block[known] = covariance.matrix[rows[known], others[known]]
        blocks.append(block)
    return blocks


def _quadratic_form(change: Floats, spread: Floats) -> tuple[Floats, Floats]:
    """change' spread^-1 change for each item, along the axes that have variance, and their number."""
    sd = np.sqrt(np.abs(np.einsum("mcc->mc", spread)))
    # A parameter that was held has no variance beyond rounding error, which the root has magnified.
    scale = np.where(sd > 1e-6 * sd.max(axis=1, keepdims=True), sd, np.inf)
    variances, axes = np.linalg.eigh(spread / (scale[:, :, None] * scale[:, None, :]))
    varies = variances > _NO_VARIANCE
    along = np.einsum("mc,mca->ma", change / scale, axes)
    return (along**2 / np.where(varies, variances, np.inf)).sum(axis=1), varies.sum(axis=1).astype(float)
