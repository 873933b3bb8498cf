"""Overall fit to the first and second moments: M2 (Maydeu-Olivares and Joe, 2005), C2 (Cai and Monroe,
2014) and SRMSR.

A form's moments are the shares of each item's categories above 0, then the mean product of the scores of
each pair of items. Forms are independent samples, and within one the groups are strata.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from irt_core.arrays import Floats, Ints
from irt_core.calibration.populations import NormalPopulations
from irt_core.fit.evidence import Evidence
from irt_core.fit.forms import FormMargins
from irt_core.fit.numerics import category_scores, ratio, rmsea, root, score_deviations, upper_tail
from irt_core.fit.results import LimitedInformation, NotApplicable

# The most moments times parameters.
_LARGEST_JACOBIAN = 3_000_000
# Moves of the parameters that change the moments this much less than others do are not counted.
_RANK_TOLERANCE = 1e-9


def srmsr(evidence: Evidence, forms: Sequence[FormMargins]) -> float:
    """The root mean square gap between observed and fitted correlations, weighted by examinees."""
    squares = pairs = 0.0
    for form in forms:
        probabilities, density = evidence.probabilities[form.items], _density(evidence, form)
        scores = category_scores(probabilities)
        means = (scores * probabilities).sum(axis=1)
        products = (means * density) @ means.T
        np.fill_diagonal(products, (scores**2 * probabilities).sum(axis=1) @ density)
        seen = form.counts.sum(axis=1) @ np.arange(form.counts.shape[2]) / form.n
        gaps = _correlations(form.products / form.n, seen) - _correlations(products, means @ density)
        squares, pairs = squares + form.n * np.nansum(gaps**2), pairs + form.n * np.isfinite(gaps).sum()
    if not pairs:
        raise NotApplicable("No two items of one form both vary.")
    return float(np.sqrt(squares / pairs))


def limited_information(
    evidence: Evidence, forms: Sequence[FormMargins], loadings: sparse.csr_array | None, longest: int
) -> LimitedInformation:
    if loadings is None:
        raise NotApplicable("A histogram population leaves the degrees of freedom unknown.")
    if (length := max(len(form.items) for form in forms)) > longest:
        raise NotApplicable(f"A form has {length} items, and m2_items allows {longest}. See SRMSR instead.")
    moments = [_Moments(evidence, form) for form in forms]
    sizes = np.array([len(form.means) for form in moments])
    if sizes.sum() * loadings.shape[1] > _LARGEST_JACOBIAN:
        raise NotApplicable(f"{sizes.sum():,} moments and {loadings.shape[1]:,} parameters cost too much.")
    whitened = np.concatenate([form.whitened(loadings) for form in moments])
    gaps, jacobian = whitened[:, 0], whitened[:, 1:]
    # What no change of the parameters could remove.
    jacobian = ratio(jacobian, np.linalg.norm(jacobian, axis=0), 0)
    step, _, rank, _ = np.linalg.lstsq(jacobian, gaps, rcond=_RANK_TOLERANCE)
    statistic, df = float(((gaps - jacobian @ step) ** 2).sum()), len(gaps) - int(rank)
    if df < 1:
        raise NotApplicable("The model has as many parameters as there are moments to test it on.")
    n = sizes @ [form.n for form in forms] / sizes.sum()
    estimate, low, high = rmsea([statistic - df, *_noncentralities(statistic, df)], df, n).tolist()
    name = "M2" if evidence.items.n_categories.max() == 2 else "C2"
    return LimitedInformation(name, statistic, df, float(upper_tail(statistic, df)), estimate, low, high)


class _Moments:
    def __init__(self, evidence: Evidence, form: FormMargins) -> None:
        self.evidence, self.form, self.density = evidence, form, _density(evidence, form)
        self.scores = np.array([np.arange(len(table)) @ table for table in form.probabilities])
        self.pairs = np.triu_indices(len(form.items), 1)
        self.starts = np.cumsum([0, *(len(table) - 1 for table in form.probabilities)])
        self.pair_place = np.zeros((len(form.items), len(form.items)), int)
        self.pair_place[self.pairs] = self.starts[-1] + np.arange(len(self.pairs[0]))
        self.pair_place += self.pair_place.T
        # Given theta, (moments, Q).
        self.means = np.concatenate(
            [
                *(table[1:] for table in form.probabilities),
                self.scores[self.pairs[0]] * self.scores[self.pairs[1]],
            ]
        )

    def whitened(self, loadings: sparse.csr_array) -> Floats:
        """The gaps, then their derivatives in the free parameters, as if of independent unit variance."""
        form = self.form
        shares = (
            counts.sum(axis=0)[1 : len(table)]
            for counts, table in zip(form.counts, form.probabilities, strict=True)
        )
        gaps = np.concatenate([*shares, form.products[self.pairs]]) / form.n - self.means @ self.density
        try:
            factor = np.linalg.cholesky(self._covariance())
        except np.linalg.LinAlgError:
            raise NotApplicable("The moments are not independent: some item is nearly constant.") from None
        columns = np.column_stack([gaps, self._jacobian(loadings.shape[0]) @ loadings])
        # Not scipy's triangular solver: its own BLAS threads would fight ours.
        return np.asarray(np.sqrt(form.n) * np.linalg.solve(factor, columns))

    def _touching(self, member: int, by_category: Floats) -> tuple[Ints, Floats]:
        """The moments that involve an item, and their means (..., moments, Q) with these in place of its
        probabilities (..., categories, Q).
        """
        others = np.delete(np.arange(len(self.scores)), member)
        places = np.append(np.arange(*self.starts[member : member + 2]), self.pair_place[member, others])
        score = np.arange(by_category.shape[-2]) @ by_category
        return places, np.concatenate(
            [by_category[..., 1:, :], score[..., None, :] * self.scores[others]], axis=-2
        )

    def _covariance(self) -> Floats:
        """Between abilities within each group, plus what each item and each pair adds at one ability."""
        spread = self.means * np.sqrt(self.density)
        centres = self.means @ np.exp(self.evidence.log_priors).T * np.sqrt(self.form.group_shares)
        covariance = spread @ spread.T - centres @ centres.T
        variances = np.empty_like(self.scores)
        for member, table in enumerate(self.form.probabilities):
            places, moved = self._touching(member, np.eye(len(table))[:, :, None] - table)
            moved = np.concatenate(moved * np.sqrt(table * self.density)[:, None], axis=1)
            covariance[np.ix_(places, places)] += moved @ moved.T
            variances[member] = (table * score_deviations(table[None])[0] ** 2).sum(axis=0)
        diagonal = self.pair_place[self.pairs]
        covariance[diagonal, diagonal] += (variances[self.pairs[0]] * variances[self.pairs[1]]) @ self.density
        return np.asarray(covariance)

    def _jacobian(self, n_working: int) -> Floats:
        evidence, jacobian, start = self.evidence, np.zeros((len(self.means), n_working)), 0
        for family in evidence.items.families:
            size = family.params.shape[1]
            _, members, own = np.intersect1d(self.form.items, family.positions, return_indices=True)
            for member, place in zip(members, own, strict=True):
                gradient = family.model.gradient(family.params[[place]], evidence.nodes)[0]
                places, moved = self._touching(member, gradient * self.form.probabilities[member])
                jacobian[places, start + size * place : start + size * (place + 1)] = (moved @ self.density).T
            start += family.params.size
        params = np.array([(group.mean, np.log(group.variance)) for group in evidence.calibration.groups])
        densities = np.exp(evidence.log_priors) * self.form.group_shares[:, None]
        moves = NormalPopulations().gradient(params, evidence.nodes)[:, :, 0] * densities[:, None]
        jacobian[:, start:] = self.means @ np.concatenate(moves).T
        return jacobian


def _density(evidence: Evidence, form: FormMargins) -> Floats:
    return np.asarray(form.group_shares @ np.exp(evidence.log_priors))


def _correlations(products: Floats, means: Floats) -> Floats:
    """Of each pair once, with NaN where an item does not vary."""
    covariance = products - np.outer(means, means)
    sd = root(np.diag(covariance)) * (np.diag(covariance) > 1e-12)
    return ratio(covariance, np.outer(sd, sd))[np.triu_indices(len(means), 1)]


def _noncentralities(statistic: float, df: int) -> list[float]:
    """The ends of the 90% interval."""
    from scipy.special import chndtrinc  # slow to import

    central = 1 - upper_tail(statistic, df)
    return [float(chndtrinc(statistic, df, level)) if central > level else 0.0 for level in (0.95, 0.05)]
