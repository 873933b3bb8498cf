"""The report's small tables, each an extract of a result file."""

from collections.abc import Mapping
from typing import NamedTuple

import polars as pl

from irt_pipeline.report.content import ReportContent
from irt_pipeline.report.wording import cell, decimal


class _Layout(NamedTuple):
    title: str
    caption: str
    # By column.
    headings: Mapping[str, str]
    most_rows: int = 10
    # The rows worth showing, and what puts the most important first.
    where: pl.Expr = pl.lit(True)
    rank: tuple[pl.Expr, ...] = ()


class Extract(NamedTuple):
    title: str
    caption: str
    headings: list[str]
    # Which columns hold words, not numbers.
    textual: list[bool]
    rows: list[list[str]]


class Fact(NamedTuple):
    label: str
    value: str
    # Why there is no value.
    reason: str | None


_LAYOUTS = {
    "key_check": _Layout(
        "Keys in doubt",
        "The rival is the wrong option that correlates best with the rest score.",
        {"item": "Item", "scope": "Scope", "part": "Where", "verdict": "Finding", "key": "Key"}
        | {"proportion_correct": "Key p", "item_rest": "Key r"}
        | {"rival": "Rival", "rival_proportion": "Rival p", "rival_rest": "Rival r"},
    ),
    "form_statistics": _Layout(
        "Total scores",
        "Of the examinees who were presented a whole form.",
        {"form": "Form", "n": "n", "n_items": "Items", "mean": "Mean", "sd": "SD", "alpha": "Alpha"},
        most_rows=15,
        where=pl.col("alpha").is_not_null(),
    ),
    "item_pairs": _Layout(
        "Most dependent pairs",
        "The lower bound allows for the number of pairs.",
        {"first": "Item", "second": "With", "q3": "Q3", "lower": "Lower bound"},
        most_rows=5,
    ),
    "score_dif": _Layout(
        "Differential item functioning",
        "Classes B and C by Mantel-Haenszel. A negative value goes against the focal group.",
        {"item": "Item", "reference": "Reference", "focal": "Focal", "ets_class": "Class"}
        | {"delta": "Delta", "se_delta": "SE of delta", "smd": "SMD", "effect_size": "SMD / SD"},
        where=pl.col("ets_class").is_in(["B", "C"]),
        rank=(pl.col("ets_class"), pl.col("effect_size").abs()),
    ),
    "anchors": _Layout(
        "Anchors that moved most",
        "Under the final link. A positive value is harder or steeper than on the base scale.",
        {"item": "Item", "status": "Status", "displacement": "Displacement", "rmsd": "RMSD"}
        | {"robust_z_a": "Robust z, a", "robust_z_b": "Robust z, b", "robust_z_curve": "Robust z, curve"},
        most_rows=8,
        rank=(pl.col("status") != "kept", pl.col("displacement").abs()),
    ),
    "classification": _Layout(
        "Classification at the cuts",
        "The method lee describes scoring by raw score, and rudner by response pattern.",
        {"form": "Form", "method": "Method", "cut": "Cut", "raw_cut": "Raw score"}
        | {"accuracy": "Accuracy", "consistency": "Consistency", "kappa": "Kappa"},
        most_rows=16,
    ),
}
# With the decimal places of each. A statistic that is not here is in model_fit.csv only.
_FIT_LABELS = {
    "marginal_reliability": ("Marginal reliability", 3),
    "empirical_reliability": ("Empirical reliability", 3),
    "aic": ("AIC", 1),
    "bic": ("BIC", 1),
    "m2": ("M2", 1),
    "m2_df": ("M2's degrees of freedom", 0),
    "c2": ("C2", 1),
    "c2_df": ("C2's degrees of freedom", 0),
    "rmsea": ("RMSEA", 3),
    "srmsr": ("SRMSR", 3),
    "s_x2": ("S-X2", 0),
    "q3": ("Q3", 0),
    "mean_q3": ("Mean Q3", 3),
    "dimensionality": ("dimensionality check", 0),
    "residual_eigenvalue": ("First residual eigenvalue (1 if one dimension)", 2),
    "residual_separation": ("Separation on that component", 3),
    "dif": ("IRT test of DIF", 0),
    "improbable_patterns": ("Share of improbable patterns (lz*; 0.05 expected)", 3),
}


def extracts(content: ReportContent) -> dict[str, Extract]:
    """By the stem of its file, each table that has rows to show."""
    tables = {**content.diagnostics.tables, **content.tables}
    found = {
        name: _extract(layout, tables[f"{name}.csv"], f"{name}.csv")
        for name, layout in _LAYOUTS.items()
        if f"{name}.csv" in tables
    }
    return {name: extract for name, extract in found.items() if extract.rows}


def model_fit(table: pl.DataFrame | None) -> dict[str, Fact]:
    return {
        name: Fact(_FIT_LABELS[name][0], decimal(value, _FIT_LABELS[name][1], 1e12), reason)
        for name, value, reason in (() if table is None else table.iter_rows())
        if name in _FIT_LABELS
    }


def _extract(layout: _Layout, table: pl.DataFrame, file: str) -> Extract:
    table = table.filter(layout.where)
    if layout.rank:
        table = table.sort(layout.rank, descending=True, nulls_last=True, maintain_order=True)
    shown = table.head(layout.most_rows).select(name for name in layout.headings if table[name].count())
    shown = shown.with_columns(pl.col("^(verdict|status)$").str.replace_all("_", " "))
    source = f"The first {len(shown)} of {len(table):,}; see" if len(table) > len(shown) else "See"
    return Extract(
        layout.title,
        f"{layout.caption} {source} {file}.",
        [layout.headings[name] for name in shown.columns],
        [not kind.is_numeric() for kind in shown.dtypes],
        [[cell(value) for value in row] for row in shown.iter_rows()],
    )
