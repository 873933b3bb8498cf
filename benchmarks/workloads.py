"""The benchmark's data sets."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

import irt_core
from irt_core.arrays import Ints


@dataclass(frozen=True)
class Workload:
    model: str
    examinees: int
    items: int
    categories: int = 2
    # How many of the items each examinee answers, where not all.
    each: int | None = None

    def true_items(self, seed: int) -> irt_core.Items:
        return irt_core.random_items(self.model, self.items, self.categories, seed)

    def simulate(self, seed: int) -> Ints:
        """The full table, with -1 for not presented, as every peer takes it."""
        items = self.true_items(seed)
        if self.each:
            return irt_core.simulate_sparse(items, self.examinees, self.each, seed=seed).responses.to_dense()
        return irt_core.simulate(items, self.examinees, seed=seed).responses.astype(np.int8)


FITS = {
    "small": Workload("3pl", 2_000, 50),
    "enem": Workload("3pl", 10_639, 45),
    "dense-2pl": Workload("2pl", 100_000, 60),
    "dense-3pl": Workload("3pl", 100_000, 60),
    "graded": Workload("graded", 50_000, 40, categories=5),
    "gpcm": Workload("gpcm", 50_000, 40, categories=5),
    "sparse": Workload("2pl", 100_000, 1_000, each=40),
}
NATIONAL = Workload("3pl", 1_000_000, 100)
BANK = Workload("2pl", 1_000_000, 10_000, each=40)


def read_enem(path: Path) -> Ints:
    """ENEM 2015 mathematics (INEP), scored: an id of 6 characters, then 45 ones and zeros."""
    records = [line[6:51] for line in path.read_bytes().splitlines()]
    return (np.frombuffer(b"".join(records), np.uint8).reshape(-1, 45) - ord("0")).astype(np.int8)
