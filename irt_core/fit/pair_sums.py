"""Sums over the examinees who answered both items of a pair, of their residuals at the estimated ability.

They are kept for two random halves of the examinees, so that what is found in one can be judged in the
other. Short lists of items get whole matrices; a large bank keeps the residuals and multiplies on demand.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from scipy import sparse

from irt_core.arrays import Floats, Ints
from irt_core.fit.bands import Bands
from irt_core.fit.evidence import Evidence
from irt_core.fit.numerics import ratio, root
from irt_core.likelihood.design import Block

# Whole matrices are the cheaper way up to so many items, or so many times the test's length, to a limit.
_FEW_ITEMS, _BANK_TO_TEST, _MOST_ITEMS = 200, 7, 1500
# Beyond so many residuals, or so many products of two, a bank's examinees are sampled.
_MOST_RESIDUALS, _MOST_PRODUCTS = 8e6, 4e8
_TILE_CELLS, _FEWEST_TILES, _GATHERED_CELLS = 1 << 21, 4, 1 << 20

# Takes some pairs' examinees, correlations and kurtoses, and gives the places of those to keep.
Chooser = Callable[[Floats, Floats, Floats | float], Ints]


class PairSums(ABC):
    # Per item, over both halves: the weighted count and the root mean square of the residuals.
    n: Floats
    rms: Floats
    # The same count, and the sum of squares, in each half: (2, items).
    counts: Floats
    squares: Floats

    @abstractmethod
    def products(self, half: int, vector: Floats) -> Floats:
        """The items-by-items sums of products of residuals, times a vector."""

    @abstractmethod
    def overlaps(self, half: int, vector: Floats) -> Floats:
        """The items-by-items counts of examinees, times a vector."""

    @abstractmethod
    def pairs(self, least: float, choose: Chooser) -> tuple[Ints, Ints, Floats, int]:
        """Among the pairs with at least so many examinees: the two items of each one chosen, its sums
        (1, x, y, xx, yy, xy, xxyy), and how many there were to choose from.
        """

    def _summarise(self, counts: Floats, squares: Floats) -> None:
        self.counts, self.squares, self.n = counts, squares, counts.sum(axis=0)
        self.rms = root(ratio(squares.sum(axis=0), self.n, 0))


def pair_sums(evidence: Evidence, bands: Bands, seed: int) -> PairSums:
    random, weights = np.random.default_rng([seed, 3]), evidence.weights
    if evidence.examinees.weight_kind == "frequency":
        people = np.maximum(np.rint(weights), 1).astype(int)
        share = (random.binomial(people, 0.5) / people).astype(np.float32)
    else:
        share = random.integers(2, size=len(weights), dtype=np.int8).astype(np.float32)
    lengths, n_items = evidence.responses.answered, len(evidence.items)
    if n_items <= np.clip(_BANK_TO_TEST * lengths.mean(), _FEW_ITEMS, _MOST_ITEMS):
        return _WholeMatrices(evidence, bands, share)
    kept = min(_MOST_RESIDUALS / lengths.sum(), _MOST_PRODUCTS / np.square(lengths, dtype=float).sum(), 1)
    if kept < 1:
        weights = weights * (random.random(len(weights)) < kept)
        evidence.notes.append(
            f"Q3 and the dimensionality check use a random {kept:.1%} of examinees, drawn with seed {seed}."
        )
    return _ListedResiduals(evidence, bands, weights, share)


def pair_statistics(sums: Floats) -> tuple[Floats, Floats, Floats]:
    """Examinees, correlation, and the joint kurtosis, which is 1 for independent residuals."""
    n, x, y, xx, yy, xy, xxyy = sums
    correlation = ratio(n * xy - x * y, root(n * xx - x**2) * root(n * yy - y**2)).clip(-1, 1)
    return n, correlation, ratio(n * xxyy, xx * yy)


def _expected_scores(evidence: Evidence, bands: Bands, blocks: list[Block]) -> Floats:
    return evidence.items.expected_scores(bands.knots(blocks[0].cohort.group)).astype(np.float32)


class _WholeMatrices(PairSums):
    def __init__(self, evidence: Evidence, bands: Bands, share: Floats) -> None:
        size, weighted = len(evidence.items), evidence.examinees.weight_kind is not None

        def sum_band(blocks: list[Block]) -> Floats:
            expected, sums = _expected_scores(evidence, bands, blocks), np.zeros((2, 5, size, size))
            for block in blocks:
                items, first = block.cohort.layout.items, share[block.rows]
                place = (..., *np.ix_(items, items)) if len(items) < size else ...
                for half, part in enumerate((first, 1 - first)):
                    kept = part * evidence.weights[block.rows] > 0
                    rows = block.rows[kept]
                    codes = evidence.responses.take(rows).to_dense(items)
                    residuals = (
                        bands.basis(Block(block.cohort, rows)).T.astype(np.float32) @ expected[items].T
                    )
                    np.subtract(evidence.scores(items, np.maximum(codes, 0)), residuals, out=residuals)
                    roots = np.sqrt(evidence.weights[rows] * part[kept]).astype(np.float32)
                    if weighted:
                        residuals *= roots[:, None]
                    sums[half][place] += _block_sums(residuals, roots, codes)
            return sums

        # Per half: examinees, then the row item's residuals and their squares, products, squared products.
        self._sums = np.zeros((2, 5, size, size))
        for _, sums in evidence.each(sum_band, bands.blocks(), self._sums.size):
            self._sums += sums
        self._summarise(*np.einsum("hsjj->shj", self._sums[:, [0, 3]]))

    def products(self, half: int, vector: Floats) -> Floats:
        return np.asarray(self._sums[half, 3] @ vector)

    def overlaps(self, half: int, vector: Floats) -> Floats:
        return np.asarray(self._sums[half, 0] @ vector)

    def pairs(self, least: float, choose: Chooser) -> tuple[Ints, Ints, Floats, int]:
        n, x, xx, xy, xxyy = self._sums.sum(axis=0)
        first, second = np.nonzero(np.triu(n >= least, 1))
        sums = np.array([table[first, second] for table in (n, x, x.T, xx, xx.T, xy, xxyy)])
        chosen = choose(*pair_statistics(sums))
        return first[chosen], second[chosen], sums[:, chosen], len(first)


def _block_sums(residuals: Floats, roots: Floats, codes: Ints) -> Floats:
    """The residuals come multiplied by `roots`, the square roots of the weights."""
    complete = codes.min(initial=0) >= 0
    if not complete:
        residuals *= codes >= 0
    products, squares = residuals.T @ residuals, residuals**2
    squares /= roots[:, None]
    if complete:
        singles = (roots @ roots, (roots @ residuals)[:, None], np.diag(products)[:, None])
    else:
        present = (codes >= 0) * roots[:, None]
        singles = (present.T @ present, residuals.T @ present, squares.T @ present)
    return np.array(np.broadcast_arrays(*singles, products, squares.T @ squares))


class _ListedResiduals(PairSums):
    def __init__(self, evidence: Evidence, bands: Bands, weights: Floats, share: Floats) -> None:
        self._workers, size = evidence.sitting.workers, len(evidence.items)

        def list_band(blocks: list[Block]) -> tuple[Ints, sparse.csr_array]:
            expected = _expected_scores(evidence, bands, blocks)
            rows = np.concatenate([block.rows for block in blocks])
            rows = rows[weights[rows] > 0]
            listed = evidence.responses.take(rows).to_sparse()
            residuals = evidence.scores(listed.items, listed.scores).astype(np.float32)
            basis = bands.basis(Block(blocks[0].cohort, rows)).astype(np.float32)
            for at_knot, knot_weights in zip(np.ascontiguousarray(expected.T), basis, strict=True):
                residuals -= at_knot.take(listed.items) * np.repeat(knot_weights, listed.answered)
            return rows, sparse.csr_array((residuals, listed.items, listed.starts), (len(rows), size))

        rows, parts = zip(*self._workers.map(list_band, bands.blocks()), strict=True)
        order, self._residuals = np.concatenate(rows), sparse.vstack(parts, format="csr")
        roots = np.repeat(np.sqrt(weights[order]).astype(np.float32), np.diff(self._residuals.indptr))
        # Both are multiplied by the roots of the weights, so that their own products are weighted sums.
        self._residuals.data *= roots
        self._presence = self._like_residuals(roots)
        self._shares = np.array([share[order], 1 - share[order]])
        counts, squares = (
            self._like_residuals(m.data**2).T @ self._shares.T for m in (self._presence, self._residuals)
        )
        self._summarise(counts.T.astype(float), squares.T.astype(float))

    def products(self, half: int, vector: Floats) -> Floats:
        return self._times(self._residuals, half, vector)

    def overlaps(self, half: int, vector: Floats) -> Floats:
        return self._times(self._presence, half, vector)

    def pairs(self, least: float, choose: Chooser) -> tuple[Ints, Ints, Floats, int]:
        """Pairs are chosen on each item's overall spread, which takes two products in place of four."""
        size = len(self.n)
        residuals, presence = self._workers.map(sparse.csc_array, [self._residuals, self._presence])
        step = max(min(_TILE_CELLS // size, -(-size // _FEWEST_TILES)), 1)

        def screen(start: int) -> tuple[Floats, int]:
            starts = residuals.indptr[start : start + step + 1]
            overlap, products = _tile_sums(residuals, presence.data, starts, self._residuals[:, start:])
            first, second = np.nonzero(np.triu(overlap >= least, 1))
            n = overlap[first, second]
            rough = ratio(products[first, second], n * self.rms[first + start] * self.rms[second + start])
            return np.array([first + start, second + start, n, rough])[:, choose(n, rough, 1.0)], len(n)

        tiles, counts = zip(*self._workers.map(screen, range(0, size, step)), strict=True)
        found = np.concatenate(tiles, axis=1)
        first, second = found[:2, choose(found[2], found[3], 1.0)].astype(int)
        sums = np.zeros((7, len(first)))
        for pair, items in enumerate(zip(first, second, strict=True)):
            own, other = (slice(*residuals.indptr[item : item + 2]) for item in items)
            _, here, there = np.intersect1d(residuals.indices[own], residuals.indices[other], True, True)
            roots, x, y = presence.data[own][here], residuals.data[own][here], residuals.data[other][there]
            sums[:, pair] = (
                roots @ roots,
                roots @ x,
                roots @ y,
                x @ x,
                y @ y,
                x @ y,
                ((x * y / roots) ** 2).sum(),
            )
        return first, second, sums, sum(counts)

    def _like_residuals(self, values: Floats) -> sparse.csr_array:
        residuals = self._residuals
        return sparse.csr_array((values, residuals.indices, residuals.indptr), residuals.shape)

    def _times(self, matrix: sparse.csr_array, half: int, vector: Floats) -> Floats:
        return np.asarray(matrix.T @ (self._shares[half] * (matrix @ vector.astype(np.float32))), dtype=float)


def _tile_sums(by_item: sparse.csc_array, roots: Floats, starts: Ints, by_person: sparse.csr_array) -> Floats:
    """Examinees and products, (2, items, columns), of the items whose entries begin at `starts`.

    Laying the rows of an item's takers end to end, and adding up repeated columns, is about twice
    as fast as a sparse product, which first works out where its result is 0.
    """
    sums = np.zeros((2, len(starts) - 1, by_person.shape[1]), np.float32)
    work = int(starts[-1] - starts[0]) * by_person.nnz / by_person.shape[0]
    for run in np.array_split(
        np.arange(len(starts) - 1), min(int(work / _GATHERED_CELLS) + 1, len(starts) - 1)
    ):
        bounds = starts[run[0] : run[-1] + 2]
        entries = slice(bounds[0], bounds[-1])
        rows = by_person[by_item.indices[entries]]
        lengths, ends = np.diff(rows.indptr), rows.indptr[bounds - bounds[0]]
        rows.data *= np.repeat(by_item.data[entries], lengths)
        for table, values in zip(sums, (np.repeat(roots[entries] ** 2, lengths), rows.data), strict=True):
            table[run] = sparse.csr_array((values, rows.indices, ends), (len(run), rows.shape[1])).toarray()
    return sums
