"""Readers for the outside reference cases."""

import csv
import json

import numpy as np

from irt_core import Items


def read_case(shared, name):
    return json.loads((shared / "reference" / "expected" / f"{name}.json").read_text())


def read_rows(shared, name):
    with (shared / "reference" / "data" / f"{name}.csv").open() as file:
        return list(csv.DictReader(file))


def items_from_rows(rows, D=1.0):
    """From CSV rows or a case's items, where a polytomous item's b is a list."""
    cells = [
        row | {"b": None} | {f"b{k}": b for k, b in enumerate(row["b"], 1)}
        if isinstance(row["b"], list)
        else row
        for row in rows
    ]
    columns = {
        column: [np.nan if row.get(column) in (None, "") else float(row[column]) for row in cells]
        for column in ("a", "b", "c", "b1", "b2", "b3", "b4")
    }
    names = [row.get("item") or row["name"] for row in rows]
    return Items.from_columns(names, [row["model"] for row in rows], columns, D)
