"""The checks that need no model, so that they hold whatever is fitted and whether or not it converges."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from irt_core import classical
from irt_core.classical import INVALID, NOT_REACHED, OMITTED, Answers, DifGroups, KeyRules
from irt_pipeline.diagnostics import Diagnostics, frame
from irt_pipeline.flags import Flag
from irt_pipeline.flags.answers import (
    alignment_flags,
    alpha_flags,
    blank_flags,
    dif_flags,
    item_flags,
    key_flags,
    untested_group_flags,
)
from irt_pipeline.steps.answers import Options, Paper, answers_of, papers_of
from irt_pipeline.steps.ingest import Sitting
from irt_pipeline.steps.progress import Progress

_NO_OPTION = {INVALID: "invalid", NOT_REACHED: "not reached", OMITTED: "omitted"}


def screen(sitting: Sitting, progress: Progress) -> Diagnostics:
    limits = sitting.settings.diagnostics
    if not limits.screen or sitting.settings.responses.codes.mark_range:
        return Diagnostics()
    progress("Checking the keys")
    key_rules, alignment_rules, dif_rules = limits.build()
    papers = papers_of(sitting)
    answers, options = answers_of(papers, sitting)
    statistics = frame(classical.item_statistics(answers))
    forms = frame(classical.coefficient_alpha(answers))
    shifts = _shifts(frame(classical.check_alignment(answers, alignment_rules)), sitting)
    misread = set(shifts["batch"])
    misread |= {"all"} if misread == set(sitting.exams) else set()
    check = classical.check_key(answers, key_rules)
    suspects = _with_own_keys(_suspects(frame(check), options), papers, sitting, key_rules)
    compared = _in_order_of(papers, sitting)
    groups = compared.names if compared else answers.examinees.group_names
    dif = frame(classical.observed_score_dif(answers, dif_rules, compared)) if len(groups) > 1 else None
    flags: list[Flag] = [
        *alignment_flags(shifts),
        *key_flags(suspects, frame(check.unchecked), misread, limits),
        *(dif_flags(dif, limits) if dif is not None else ()),
        *(untested_group_flags(compared.names, dif) if compared else ()),
        *blank_flags(0 if sitting.settings.missing.omitted == "left_out" else _blank_share(answers), limits),
        *alpha_flags(forms, limits),
        *item_flags(statistics, limits),
    ]
    choices = frame(classical.option_analysis(answers))
    choices = choices.with_columns(
        _labels(choices, "option", options), keyed=pl.col("item").is_in(list(options))
    )
    return Diagnostics(
        flags,
        item_statistics=statistics,
        option_analysis=choices,
        form_statistics=forms,
        key_check=suspects,
        score_dif=dif,
    )


def _in_order_of(papers: Sequence[Paper], sitting: Sitting) -> DifGroups | None:
    """The groups of the DIF column. Papers sort each file's examinees by form."""
    if (groups := sitting.dif_groups) is None:
        return None
    rows = np.concatenate([paper.rows for paper in papers])
    return replace(groups, places=groups.places[rows])


def _blank_share(answers: Answers) -> float:
    """The weighted share of examinees who omitted every item that they were presented."""
    if not len(rows := np.flatnonzero(answers.totals == 0)):
        return 0.0
    papers, weights = answers.cells.responses.take(rows).to_sparse(), answers.examinees.weights
    omits = np.diff(np.concatenate([[0], np.cumsum(papers.scores == OMITTED)])[papers.starts])
    return float(weights[rows] @ ((omits > 0) & (omits == papers.answered)) / weights.sum())


def _shifts(shifts: pl.DataFrame, sitting: Sitting) -> pl.DataFrame:
    """A long table has no columns that could slip."""
    if len(sitting.exams) == 1:
        shifts = shifts.with_columns(batch=pl.lit(next(iter(sitting.exams))))
    long = [name for name, exam in sitting.exams.items() if exam.responses.starts is not None]
    return shifts.filter(~pl.col("batch").is_in(long))


def _suspects(check: pl.DataFrame, options: Mapping[str, Options]) -> pl.DataFrame:
    keys = {name: "|".join(item.labels[number] for number in item.right) for name, item in options.items()}
    key = pl.Series("key", [keys.get(name) for name in check["item"]], pl.String)
    labelled = check.with_columns(_labels(check, column, options) for column in ("suggested_key", "rival"))
    return labelled.insert_column(labelled.get_column_index("suggested_key"), key)


def _with_own_keys(
    suspects: pl.DataFrame, papers: Sequence[Paper], sitting: Sitting, rules: KeyRules
) -> pl.DataFrame:
    """Items whose options a form reorders were pooled as scores. Each form alone can name the likely key."""
    keys = [exam.key for exam in sitting.exams.values() if exam.key]
    reordered = pl.col("item").is_in([name for key in keys for own in key.by_form.values() for name in own])
    if not any(key.by_form for key in keys):
        return suspects
    found = []
    for form in dict.fromkeys(paper.form for paper in papers):
        answers, options = answers_of([paper for paper in papers if paper.form == form], sitting)
        own = _suspects(frame(classical.check_key(answers, rules)), options).filter(reordered, scope="all")
        found.append(own.with_columns(scope=pl.lit("form"), part=pl.lit(form)))
    named = pl.concat(found)
    return pl.concat([named, suspects.join(named, ["item", "scope", "part"], "anti", maintain_order="left")])


def _labels(table: pl.DataFrame, column: str, options: Mapping[str, Options]) -> pl.Series:
    """Option numbers as the file spells them."""

    def label(item: str, number: int) -> str | None:
        if number < 0 or number in _NO_OPTION:
            return _NO_OPTION.get(number)
        return options[item].labels[number] if item in options else str(number)

    return pl.Series(column, [label(*row) for row in table.select("item", column).iter_rows()], pl.String)
