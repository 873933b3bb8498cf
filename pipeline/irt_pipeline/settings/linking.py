"""The [linking] section: how items are put on a base scale."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import fields, replace
from typing import Literal

from irt_core.errors import InputError, listed
from irt_core.linking import Linking, Screening
from irt_core.linking.options import Method, Rule
from irt_pipeline.settings.base import Buildable
from irt_pipeline.settings.values import Listed, Location, normal_population, select_items


class LinkingSection(Buildable):
    # An items file. With it, a calibration is linked before it is scored.
    base: Location | None = None
    # Where a form's fitted population and covariances are, if not beside its items.
    base_summary: Location | None = None
    base_covariance: Location | None = None
    new_summary: Location | None = None
    new_covariance: Location | None = None

    method: Method = Linking.method
    symmetric: bool = Linking.symmetric
    weights: str = "normal(0, 1)"
    anchors: Listed[str] = ()
    exclude: Listed[str] = ()
    min_anchors: int = Linking.min_anchors
    # Fitzpatrick (2008) asks for more than 15.
    advised_anchors: int = 16
    jackknife: bool = False
    path_weights: Literal["equal", "least_variance"] = "equal"

    rule: Rule = Screening.rule
    robust_z: float = Screening.robust_z
    displacement: float = Screening.displacement
    rmsd: float = Screening.rmsd
    significance: float = Screening.significance
    min_kept: int = Screening.min_kept
    min_share: float = Screening.min_share
    quartiles: Literal["r", "sas"] = Screening.quartiles

    def build(self) -> tuple[Linking, Screening]:
        population = normal_population(self.weights)
        return (
            Linking(self.method, self.symmetric, population, min_anchors=self.min_anchors),
            Screening(**{field.name: getattr(self, field.name) for field in fields(Screening)}),
        )

    def for_forms(self, forms: Iterable[Iterable[str]]) -> tuple[Linking, Screening]:
        """Given each form's item names, with the patterns in `anchors` and `exclude` spelt out."""
        seen = Counter(name for names in forms for name in names)
        spellings = Counter(name.casefold() for name in seen)
        # Exam files take these for one item, so they must not quietly fail to be anchors.
        if alike := sorted((name for name in seen if spellings[name.casefold()] > 1), key=str.casefold):
            raise InputError(f"The items {listed(alike)} differ only in letter case. Spell each one way.")
        common = [name for name, count in seen.items() if count > 1]
        linking, screening = self.build()
        anchors = select_items(self.anchors, common, "linking.anchors, among the common items") or None
        exclude = select_items(self.exclude, list(seen), "linking.exclude")
        return replace(linking, anchors=anchors, exclude=exclude), screening
