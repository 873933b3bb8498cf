"""The populations that a calibration fitted, and which of them scores are shrunk towards."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from irt_core import Calibration, Population
from irt_pipeline.settings.values import normal_population
from irt_pipeline.steps.ingest import Sitting
from irt_pipeline.steps.reported import responses_per_examinee


@dataclass(frozen=True, eq=False)
class Fitted:
    """`pooled` is all the groups together. `origin` says where they are from, as a phrase."""

    pooled: Population
    groups: tuple[Population, ...]
    origin: str

    @classmethod
    def of(cls, calibration: Calibration, sitting: Sitting) -> "Fitted":
        groups = calibration.groups
        origin = "the fitted population" if len(groups) == 1 else "the fitted groups pooled"
        return cls(pooled(groups, group_sizes(calibration, sitting)), groups, origin)

    def as_normal(self) -> "Fitted":
        """With each histogram replaced by the normal of its mean and variance."""
        whole, *groups = (replace(each, nodes=None, weights=None) for each in (self.pooled, *self.groups))
        return replace(self, pooled=whole, groups=tuple(groups))


@dataclass(frozen=True, eq=False)
class AbilityPrior:
    # One for everybody, or one per group.
    populations: Population | tuple[Population, ...]
    description: str


def choose_prior(choice: str, fitted: Fitted) -> AbilityPrior:
    """Unless "group" is asked for, the same answers earn the same score in every group."""
    if choice == "group":
        return AbilityPrior(fitted.groups, "each examinee's own group, as fitted")
    if choice == "fitted":
        return AbilityPrior(fitted.pooled, f"{describe(fitted.pooled)}, {fitted.origin}")
    population = normal_population(choice)
    return AbilityPrior(population, f"{describe(population)}, as set")


def describe(population: Population) -> str:
    shape = "normal" if population.nodes is None else "histogram"
    return f"{shape} with mean {round(population.mean, 3) + 0:g} and SD {round(population.sd, 3):g}"


def to_json(population: Population) -> dict[str, Any]:
    fields: dict[str, Any] = {
        "name": population.name,
        "mean": population.mean,
        "variance": population.variance,
    }
    if population.nodes is not None and population.weights is not None:
        fields |= {"nodes": population.nodes.tolist(), "weights": population.weights.tolist()}
    return fields


def from_json(fields: Mapping[str, Any]) -> Population:
    nodes, weights = (
        np.array(fields[key], dtype=float) if key in fields else None for key in ("nodes", "weights")
    )
    return Population(fields["mean"], fields["variance"], fields["name"], nodes, weights)


def group_sizes(calibration: Calibration, sitting: Sitting) -> list[float]:
    """Weighted, and in proportion only. Absentees do not count: they would move the others' scores."""
    if len(calibration.groups) == 1:
        return [1.0]
    weights = 1.0 if sitting.weights is None else sitting.weights
    present = responses_per_examinee(sitting.for_calibration()) > 0
    members = pl.DataFrame({"group": sitting.groups, "weight": weights * present})
    sizes = dict(members.group_by("group", maintain_order=True).sum().iter_rows())
    return [sizes[group.name] for group in calibration.groups]


def pooled(groups: Sequence[Population], sizes: Sequence[float]) -> Population:
    """The mixture of the groups: exactly for histograms, and by its mean and variance for normals."""
    if len(groups) == 1:
        return groups[0]
    if (nodes := groups[0].nodes) is not None:
        weights = np.average([np.exp(group.log_weights(nodes)) for group in groups], axis=0, weights=sizes)
        return Population.histogram(nodes, weights)
    mean = float(np.average([group.mean for group in groups], weights=sizes))
    spreads = [group.variance + (group.mean - mean) ** 2 for group in groups]
    return Population(mean, float(np.average(spreads, weights=sizes)))
