"""Equating from observed scores alone, and its sampling error."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from irt_core.arrays import Floats, frozen
from irt_core.equating.counts import ScoreCounts
from irt_core.equating.methods import ANCHOR_METHODS, RANDOM_GROUPS_METHODS, Group
from irt_core.equating.options import ClassicalEquating
from irt_core.equating.percentiles import density_at
from irt_core.equating.presmoothing import design_matrix, fit_tables
from irt_core.equating.results import Equated
from irt_core.errors import InputError

CLASSICAL_METHODS = RANDOM_GROUPS_METHODS | ANCHOR_METHODS

_CELLS_PER_BATCH = 1 << 21
# The step of the central differences, in standard errors of the counts.
_STEP = 1e-6
# An equivalent that moves this far in so small a step has jumped a score that nobody got.
_JUMP = 0.25


@dataclass(frozen=True, eq=False)
class _Design:
    """The data and settings, and the equating of other tables under them."""

    forms: tuple[ScoreCounts, ScoreCounts]
    method: str
    options: ClassicalEquating

    def smoothed(self, side: int, tables: Floats) -> Floats:
        model = self.options.presmoothing
        return fit_tables(tables, self.forms[side], model) if model else tables

    def fitted(self) -> list[Floats]:
        return [self.smoothed(side, form.table[None]) for side, form in enumerate(self.forms)]

    def equivalents(self, tables: list[Floats]) -> Floats:
        new, base = self.forms
        weight = self.options.new_weight
        if weight is None:
            weight = new.examinees / (new.examinees + base.examinees)
        replications = max(len(table) for table in tables)
        x, y = (
            Group(_shares(table, replications), part, bool(form.internal))
            for table, part, form in zip(tables, (weight, 1 - weight), self.forms, strict=True)
        )
        with np.errstate(divide="ignore", invalid="ignore"):
            equivalents = CLASSICAL_METHODS[self.method](x, y)
        if not np.isfinite(equivalents).all():
            raise InputError(
                f"{self.method} equating meets a variance that is not positive, in the data or a resample. "
                "The groups are too small or too unlike for it. Give more examinees or use another method."
            )
        return equivalents

    def batches(self, count: int) -> Iterator[range]:
        largest = max(form.table.size + len(form.table) ** 2 for form in self.forms)
        size = max(1, _CELLS_PER_BATCH // largest)
        return (range(start, min(start + size, count)) for start in range(0, count, size))

    def error_directions(self, side: int, fitted: Floats) -> Iterator[Floats]:
        """Batches of tables whose outer products sum to the covariance of the fitted counts.

        The counts are taken as Poisson: no method depends on their sum, so multinomial gives the same.
        """
        form, model = self.forms[side], self.options.presmoothing
        if model:
            root = np.sqrt(fitted[form.possible])[:, None]
            basis = np.linalg.qr(root * design_matrix(form, model))[0]
            directions = np.zeros((basis.shape[1], *fitted.shape))
            directions[:, form.possible] = (root * basis).T
            yield directions
            return
        rows, columns = np.nonzero(fitted)
        for batch in self.batches(len(rows)):
            directions = np.zeros((len(batch), *fitted.shape))
            cells = rows[batch], columns[batch]
            directions[np.arange(len(batch)), *cells] = np.sqrt(fitted[cells])
            yield directions


@dataclass(frozen=True, eq=False)
class ClassicalEquated(Equated):
    _design: _Design = field(repr=False)

    def standard_errors(self) -> Floats:
        """By the delta method, without assuming normality. NaN where the equivalent has no derivative."""
        design, variance = self._design, np.zeros(len(self.equivalents))
        fitted = design.fitted()
        for side, table in enumerate(fitted):
            for directions in design.error_directions(side, table[0]):
                up, down = (
                    design.equivalents([*fitted[:side], table + step * directions, *fitted[side + 1 :]])
                    for step in (_STEP, -_STEP)
                )
                change = np.where(np.abs(up - down) < _JUMP, up - down, np.nan)
                variance += ((change / (2 * _STEP)) ** 2).sum(axis=0)
        return np.sqrt(variance)

    def lord_errors(self) -> Floats:
        """Lord's (1982) approximation for unsmoothed equipercentile equating, which other programs print.

        It gives a percentile rank the variance of a plain proportion. That is too much by a quarter of
        the score's own share, since only half of those at the score count toward the rank.
        """
        if self.method != "equipercentile" or self._design.options.presmoothing:
            raise InputError("Lord's formula is for unsmoothed equipercentile equating. Use standard_errors.")
        new, base = self._design.forms
        density = density_at(self.equivalents, base.counts / base.examinees)
        excess = new.counts / (2 * new.examinees * np.where(density > 0, density, np.inf)) ** 2
        return np.asarray(np.sqrt(self.standard_errors() ** 2 + excess))

    def bootstrap_errors(self, replications: int = 1000, seed: int = 0) -> Floats:
        """The standard deviation over resamples of each group's examinees, each smoothed and equated anew."""
        if replications < 2:
            raise InputError(f"The bootstrap needs at least 2 replications, not {replications}.")
        design, results = self._design, []
        streams = np.random.default_rng(seed).spawn(2)
        for batch in design.batches(replications):
            tables = [
                design.smoothed(side, _resample(form, len(batch), streams[side]))
                for side, form in enumerate(design.forms)
            ]
            results.append(design.equivalents(tables))
        return np.asarray(np.concatenate(results).std(axis=0, ddof=1))


def equate_counts(
    new: ScoreCounts, base: ScoreCounts, method: str, options: ClassicalEquating
) -> ClassicalEquated:
    if method in RANDOM_GROUPS_METHODS and (new.has_anchor or base.has_anchor):
        raise InputError(
            f"{method} equating takes the groups as equally able and would ignore the anchor. "
            f"Give the totals alone, or choose from {', '.join(ANCHOR_METHODS)}."
        )
    if method in ANCHOR_METHODS and not (new.has_anchor and new.table.shape[1] == base.table.shape[1]):
        raise InputError(
            f"{method} equating needs both groups' scores on one anchor, with the same highest score. "
            "Use ScoreCounts.with_anchor."
        )
    design = _Design((new, base), method, options)
    return ClassicalEquated(
        method, frozen(design.equivalents(design.fitted())[0]), len(base.table) - 1, design
    )


def _shares(tables: Floats, replications: int) -> Floats:
    return np.broadcast_to(tables / tables.sum(axis=(1, 2), keepdims=True), (replications, *tables.shape[1:]))


def _resample(form: ScoreCounts, replications: int, random: np.random.Generator) -> Floats:
    tables, seen = np.zeros((replications, *form.table.shape)), form.table > 0
    tables[:, seen] = random.multinomial(
        round(form.examinees), form.table[seen] / form.examinees, replications
    )
    return tables
