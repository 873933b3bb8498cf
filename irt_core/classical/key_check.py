"""Items that look miskeyed: for everyone, on one form or in one batch."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from irt_core.arrays import Bools, Floats, Ints
from irt_core.classical.answers import Answers
from irt_core.classical.cells import FIRST_OPTION
from irt_core.classical.easiness import Easiness, level
from irt_core.classical.moments import Moments
from irt_core.classical.rules import Rules
from irt_core.classical.tables import Columns, Table, ratio, stacked

_VERDICTS = ("", "attractive_distractor", "doubtful", "miskeyed")
_SOUND, _ATTRACTIVE, _DOUBTFUL, _MISKEYED = range(4)
# A correlation that rests on fewer choices than this is far from normally distributed.
_FEWEST_CHOICES = 5
_FEWEST_EXAMINEES = 20
_LOWEST_MEDIAN_CORRELATION = 0.1
# A part is a sample like the others while its items' log odds move by less than the first, and their
# correlations keep the second share of their size.
_LIKE_LEVEL, _LIKE_SPREAD = 0.75, 0.7
# Items that keep their order of difficulty this well cannot be under a wholly wrong key.
_SAME_PROFILE = 0.6
TOO_FEW = "too few examinees"
UNCORRELATED = "most items do not correlate with the rest score"


@dataclass(frozen=True)
class KeyRules(Rules):
    """Correlations are with the rest score."""

    # A rival option correlates at least this much, and beats the key by at least `rival_lead`.
    rival_correlation: float = 0.1
    rival_lead: float = 0.1
    # A key at or above this works; a score at or below its negative runs backwards.
    working_correlation: float = 0.05
    # A form or batch stands out when its lead is this much greater than elsewhere, or when the item is
    # harder there by `drop`, in log odds.
    lead_change: float = 0.3
    drop: float = 1.5
    # The standard errors by which evidence must differ from 0.
    z: float = 3.0


@dataclass(frozen=True, eq=False)
class KeyCheck(Table):
    """The suspects, strongest first."""

    # scope, part and reason for what could not be judged. No suspects there does not mean a sound key.
    unchecked: Table


@dataclass(frozen=True, eq=False)
class _Evidence:
    """Each array is (parts, items)."""

    moments: Moments
    share: Floats
    correlation: Floats
    # The best option outside the key, or -1.
    rival: Ints
    rival_share: Floats
    rival_correlation: Floats

    @classmethod
    def of(cls, answers: Answers, moments: Moments, rival: Ints | None = None) -> "_Evidence":
        wrong = answers.keyed[:, None] & (answers.scores == 0)
        wrong[:, :FIRST_OPTION] = False
        correlations = moments.option_correlations()
        choices = moments.shares * moments.effective_size[..., None]
        eligible = wrong & (choices >= _FEWEST_CHOICES) & np.isfinite(correlations)
        if rival is None:
            best = np.where(eligible, correlations, -np.inf).argmax(axis=-1)
            rival = np.where(eligible.any(axis=-1), best - FIRST_OPTION, -1)
        rival_share, rival_correlation = (
            np.take_along_axis(np.where(eligible, values, np.nan), rival[..., None] + FIRST_OPTION, -1)[
                ..., 0
            ]
            for values in (moments.shares, correlations)
        )
        share, correlation = moments.mean(answers.scores), moments.rest_correlation(answers.scores)
        return cls(moments, share / answers.max_scores, correlation, rival, rival_share, rival_correlation)

    @property
    def easiness(self) -> Easiness:
        return Easiness.of(self.share, self.moments.effective_size)

    @property
    def lead(self) -> Floats:
        """How far the rival is ahead of the key or, with no rival, how far the key is below 0."""
        return np.nan_to_num(self.rival_correlation) - np.nan_to_num(self.correlation)

    @property
    def lead_variance(self) -> Floats:
        """Options exclude each other, so the errors of their correlations are opposed."""
        odds = [ratio(share, 1 - share, 0) for share in (self.share, self.rival_share)]
        spread = np.where(np.isnan(self.rival_correlation), 1, 2 + 2 * np.sqrt(odds[0] * odds[1]))
        return ratio(spread, self.moments.effective_size)

    @property
    def z(self) -> Floats:
        return self.lead / np.sqrt(self.lead_variance)

    def verdicts(self, rules: KeyRules) -> Ints:
        root = np.sqrt(self.moments.effective_size)
        rivalled = (
            (self.rival_correlation >= rules.rival_correlation)
            & (self.rival_correlation * root >= rules.z)
            & (self.lead >= rules.rival_lead)
        )
        negative = self.correlation * root <= -rules.z
        backwards = negative & (self.correlation <= -rules.working_correlation)
        beaten = rivalled & ((self.share == 0) | (self.correlation < 0)) & (self.z >= rules.z)
        # A very hard item may have a distractor that outdoes its key, but its key still rises with ability.
        works = (self.correlation >= rules.working_correlation) & (self.correlation * root >= rules.z)
        return np.select(
            [backwards | beaten, negative | (rivalled & ~works), rivalled],
            [_MISKEYED, _DOUBTFUL, _ATTRACTIVE],
            _SOUND,
        )

    def follows(self, others: "_Evidence", rules: KeyRules) -> Bools:
        """Per part, whether the items that are easy elsewhere are the easy ones here."""
        known = np.isfinite(self.share + others.share)
        count = known.sum(axis=1)
        own, other = (
            np.where(known, share - ratio(share.sum(axis=1, where=known), count)[:, None], 0)
            for share in (self.share, others.share)
        )
        correlation = ratio((own * other).sum(axis=1), np.sqrt((own**2).sum(axis=1) * (other**2).sum(axis=1)))
        return np.asarray((correlation >= _SAME_PROFILE) & (correlation * np.sqrt(count) >= rules.z))

    def obstacles(self, same_profile: Bools | bool) -> Sequence[str]:
        """Per part, why its rest scores cannot judge a key, or nothing."""
        known = np.isfinite(self.correlation)
        working = (self.correlation >= _LOWEST_MEDIAN_CORRELATION).sum(axis=1)
        weak = 2 * working <= known.sum(axis=1)
        reasons: list[str] = np.select(
            [self.moments.effective_size.max(axis=1) < _FEWEST_EXAMINEES, weak & same_profile, weak],
            [TOO_FEW, "the examinees are too alike in ability", UNCORRELATED],
            "",
        ).tolist()
        return reasons


def check_key(answers: Answers, rules: KeyRules = KeyRules()) -> KeyCheck:
    """Suspects over all examinees, and those that are peculiar to a form or a batch."""
    scopes: list[tuple[str, tuple[str, ...], Moments]] = [("all", ("all",), answers.overall)]
    if len(answers.forms) > 1:
        scopes.append(("form", answers.forms.names, answers.by_form))
    if len(answers.batches) > 1:
        scopes.append(("batch", answers.batches.names, answers.by_batch))
    suspects, unchecked = zip(*(_check_scope(answers, rules, *scope) for scope in scopes), strict=True)
    columns = dict(stacked(suspects))
    order = np.lexsort((-columns["lead"], -columns["verdict"]))
    columns["verdict"] = np.array(_VERDICTS)[columns["verdict"]]
    return KeyCheck({name: values[order] for name, values in columns.items()}, Table(stacked(unchecked)))


def _check_scope(
    answers: Answers, rules: KeyRules, scope: str, names: tuple[str, ...], moments: Moments
) -> tuple[Columns, Columns]:
    own = _Evidence.of(answers, moments)
    if len(names) == 1:
        verdicts, drop = own.verdicts(rules), np.full(own.share.shape, np.nan)
        obstacles = np.array(own.obstacles(same_profile=False))
    else:
        others = _Evidence.of(answers, moments.others(), own.rival)
        change = own.easiness.minus(others.easiness)
        drop = level(change.log_odds) - change.log_odds
        verdicts = _peculiar(own, others, change, drop, rules)
        obstacles = np.array(own.obstacles(own.follows(others, rules)))
    blocked = obstacles != ""
    found = np.nonzero((verdicts != _SOUND) & ~blocked[:, None])
    suggested = (verdicts >= _DOUBTFUL) & (own.rival_correlation >= rules.rival_correlation)
    evidence: Columns = {
        "verdict": verdicts,
        "suggested_key": np.where(suggested, own.rival, -1),
        "effective_n": moments.effective_size,
        "proportion_correct": own.share,
        "item_rest": own.correlation,
        "rival": own.rival,
        "rival_proportion": own.rival_share,
        "rival_rest": own.rival_correlation,
        "lead": own.lead,
        "z": own.z,
        "drop": drop,
    }
    labels = np.array(names)
    suspects = {
        "item": np.array(answers.names)[found[1]],
        "scope": np.full(len(found[0]), scope),
        "part": labels[found[0]],
        **{name: values[found] for name, values in evidence.items()},
    }
    return suspects, {
        "scope": np.full(blocked.sum(), scope),
        "part": labels[blocked],
        "reason": obstacles[blocked],
    }


def _peculiar(own: _Evidence, others: _Evidence, change: Easiness, drop: Floats, rules: KeyRules) -> Ints:
    """Verdicts on what sets a part apart. What is wrong with an item everywhere is reported once, for all."""
    verdicts, gain = own.verdicts(rules), own.lead - others.lead
    margin = rules.z * np.sqrt(own.lead_variance + others.lead_variance)
    drop_margin = rules.z * np.sqrt(change.variance)
    # A part of another level, or of a narrow one, sees its own stretch of each curve. A sound hard item can
    # be flat there, and so lag behind the others.
    comparable = (np.abs(level(change.log_odds)) < _LIKE_LEVEL) & (
        level(own.correlation) >= _LIKE_SPREAD * level(others.correlation)
    )
    least_drop = np.where(comparable, rules.drop / 3, rules.drop)
    # Correlations are weak and noisy in a batch of like ability, so alone they must have changed far more.
    confirmed = (drop >= np.maximum(least_drop, drop_margin)) | (gain >= 2 * rules.lead_change)
    verdicts = np.where(confirmed, verdicts, verdicts - 1)
    turned = (own.correlation <= -rules.working_correlation) & (gain >= 2 * margin)
    verdicts[turned & (verdicts < _DOUBTFUL)] = _DOUBTFUL
    # An item that works elsewhere, but here is far harder and does not, shows in small batches too.
    collapsed = (
        (drop >= np.maximum(rules.drop, 2 * drop_margin))
        & ~(own.correlation >= rules.working_correlation)
        & (others.correlation >= rules.working_correlation)
        & (own.share < 0.5)
    )
    apart = (gain >= np.maximum(rules.lead_change, margin)) & (verdicts >= _DOUBTFUL)
    return np.select([collapsed, apart], [_MISKEYED, verdicts], _SOUND)
