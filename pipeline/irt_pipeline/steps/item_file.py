"""An items file, together with what its calibration left beside it."""

import json
from dataclasses import dataclass
from pathlib import Path

from irt_adapters.parameters import read_covariance, read_items
from irt_adapters.tables.text import sha256
from irt_core import InputError, ItemCovariance, Population
from irt_pipeline.flags import Flag
from irt_pipeline.settings import Settings
from irt_pipeline.settings.sections import ScoringSection
from irt_pipeline.steps.populations import Fitted, describe, from_json
from irt_pipeline.steps.results import COVARIANCE, ITEMS, SUMMARY
from irt_pipeline.steps.score import ScoringModel

_STANDARD = Fitted(Population(), (), "assumed, as no summary.json of their calibration is beside the items")


@dataclass(frozen=True)
class _Summary:
    path: Path
    fitted: Fitted
    converged: bool
    hashes: dict[str, str]
    options: dict[str, int]
    missing_rules: dict[str, object]


@dataclass(frozen=True)
class ItemFile:
    path: Path
    settings: Settings
    # The summary that was named, or else the one beside the items, which need not be theirs.
    summary: _Summary | None
    summary_is_theirs: bool

    @classmethod
    def open(cls, path: Path, settings: Settings) -> "ItemFile":
        named = settings.scoring.summary
        summary = _read_summary(companions(path, settings.scoring)[0])
        if named and not summary:
            raise InputError(f"scoring.summary: {named} is not a summary that irtflow wrote. Check the path.")
        theirs = summary is not None and (named is not None or sha256(path) in summary.hashes.values())
        if summary and theirs and not summary.converged:
            raise InputError(f"{path} is from a calibration that did not converge. Use it only with --start.")
        return cls(path, settings, summary, theirs)

    def model(self, needs_prior: bool) -> ScoringModel:
        fitted = self._fitted() if needs_prior else _STANDARD
        covariance = self._covariance() if self.settings.scoring.item_uncertainty else None
        return ScoringModel(read_items(self.path), fitted, covariance, self._own.options if self._own else {})

    def flags(self) -> list[Flag]:
        """Where missing answers now count otherwise than they did in the calibration's own scores."""
        earlier = self._own.missing_rules if self._own else {}
        return [
            Flag(
                "other_rule",
                "warning",
                None,
                None,
                None,
                f"missing.{key} is {rule}, but the calibration had {was}.",
            )
            for key, rule in self.settings.missing.model_dump(exclude={"not_reached_in_calibration"}).items()
            if (was := earlier.get(key, rule)) != rule
        ]

    @property
    def _own(self) -> _Summary | None:
        return self.summary if self.summary_is_theirs else None

    def _fitted(self) -> Fitted:
        prior = self.settings.scoring.prior
        if self._own:
            return self._own.fitted
        if prior == "group":
            raise InputError(
                "scoring.prior: a prior for each group needs the calibration's summary (--summary)."
            )
        if not (self.summary and prior == "fitted" and self.path.name == ITEMS):
            return _STANDARD
        # An edited file may still be on the summary's scale, or may have been linked to another.
        summary, population = self.summary.path, describe(self.summary.fitted.pooled)
        if population != describe(_STANDARD.pooled):
            raise InputError(
                f"{self.path} is not the file that {summary} describes, so its population is unknown. For "
                f"that summary's ({population}), pass --summary {summary}; or set --prior 'normal(0, 1)'."
            )
        return Fitted(Population(), (), f"as in {summary}")

    def _covariance(self) -> ItemCovariance:
        path = companions(self.path, self.settings.scoring)[1]
        theirs = self._own and path.is_file() and sha256(path) == self._own.hashes.get(COVARIANCE)
        if not (theirs or self.settings.scoring.covariance):
            raise InputError(
                f"scoring.item_uncertainty: name the covariances of {self.path} with --covariance."
            )
        return read_covariance(path)


def companions(path: Path, chosen: ScoringSection) -> tuple[Path, Path]:
    """Where the summary and the covariances of an items file would be."""
    return chosen.summary or path.parent / SUMMARY, chosen.covariance or path.parent / COVARIANCE


def _read_summary(path: Path) -> _Summary | None:
    try:
        fields = json.loads(path.read_text("utf-8"))
        groups = tuple(from_json(group) for group in fields["groups"])
        return _Summary(
            path=path,
            fitted=Fitted(from_json(fields["population"]), groups, f"the fitted population in {path}"),
            converged=fields["converged"],
            hashes=dict(fields["outputs"]),
            options=dict(fields["options"]),
            missing_rules=dict(fields["settings"]["missing"]),
        )
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None
