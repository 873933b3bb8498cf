"""Reading the data sets, and the results that R packages computed from them."""

import csv
import json

import numpy as np

from irt_core import Beta, Items, LogitNormal, LogNormal, Priors, Quadrature

PRIORS = {"lognormal": LogNormal, "beta": Beta, "normal_on_logit": LogitNormal}


def read_case(shared, name):
    return json.loads((shared / "reference/expected" / f"{name}.json").read_text())


def read_table(shared, name):
    with (shared / "reference/data" / f"{name}.csv").open() as file:
        header, *rows = csv.reader(file)
    return dict(zip(header, map(np.array, zip(*rows, strict=True)), strict=True))


def read_responses(shared, case):
    """The case's rows and items as scores, and the whole table."""
    table = read_table(shared, case["case"].split(".")[0])
    names = [item["name"] for item in case["results"]["items"]]
    scores = np.column_stack([np.where(table[name] == "", "-1", table[name]).astype(int) for name in names])
    rows = case["settings"].get("rows", "all")
    return scores[table["group"] == rows.split()[1]] if rows.startswith("group") else scores, table


def model_of(item):
    return {"rsm": "rating"}.get(item["model"], item["model"])


def columns_of(values):
    """An item's parameters or their errors, under our column names."""
    columns = {}
    for name, stem, first in [("b", "b", 1), ("slopes", "slope", 0), ("intercepts", "intercept", 0)]:
        if isinstance(values.get(name), list):
            columns |= {f"{stem}{k}": value for k, value in enumerate(values[name], start=first)}
    return columns | {
        name: values[name] for name in ("a", "b", "c", "upper") if np.isscalar(values.get(name))
    }


def items_of(listed):
    rows = [columns_of(item) for item in listed]
    columns = {name: [row.get(name, np.nan) for row in rows] for name in set().union(*rows)}
    return Items.from_columns([item["name"] for item in listed], [model_of(item) for item in listed], columns)


def priors_of(case):
    given = {
        name: PRIORS[prior["dist"]](*prior["params"])
        for name, prior in (case["settings"]["priors"] or {}).items()
    }
    return Priors(slope=given.get("a"), guessing=given.get("c"), upper=given.get("upper"))


def quadrature_of(case):
    grid = case["settings"]["quadrature"]
    return Quadrature(grid["points"], *grid["range"])
