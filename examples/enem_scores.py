"""Reproduce the official scores of Brazil's ENEM from INEP's microdata.

    python examples/enem_scores.py FOLDER

FOLDER holds one year's ITENS_PROVA_<year>.csv and responses_<year>.csv.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

from irt_core import Items, Quadrature, Scoring, score

# score = slope * theta + intercept. The constants and the grid are those of the R package microEnem.
SCALES = {
    "CN": (113.102, 501.144),
    "CH": (112.310, 501.489),
    "LC": (108.086, 499.978),
    "MT": (129.646, 500.020),
}
SCORING = Scoring(quadrature=Quadrature(40, -4, 4))
ITEMS_PER_AREA = 45


def read(folder: Path, pattern: str) -> pl.DataFrame:
    table = pl.read_csv(next(folder.glob(pattern)), separator=";", encoding="latin-1", infer_schema=False)
    # In 2009 there was no choice of foreign language.
    return table if "TP_LINGUA" in table.columns else table.with_columns(TP_LINGUA=pl.lit(None, pl.String))


def score_booklet(booklet: pl.DataFrame, answers: pl.Series, language: str | None) -> np.ndarray:
    letters = np.array([list(text) for text in answers])
    if letters.shape[1] > ITEMS_PER_AREA:
        # The first ten answers are five in English, then five in Spanish.
        letters = np.delete(letters, slice(5, 10) if language == "0" else slice(0, 5), axis=1)
    a, b, c = booklet.select("NU_PARAM_A", "NU_PARAM_B", "NU_PARAM_C").cast(pl.Float64).to_numpy().T
    used = ~np.isnan(a) & booklet["IN_ITEM_ABAN"].ne_missing("1").to_numpy()
    # A blank (.) and a double mark (*) are wrong.
    right = letters == booklet["TX_GABARITO"].to_numpy()
    items = Items.of("3pl", a=a[used], b=b[used], c=c[used], D=1)
    return score(right[:, used].astype(np.int8), items, "eap", SCORING).theta


def enem_scores(folder: Path) -> pl.DataFrame:
    """A row per paper with a non-zero official score. `score` is null where the booklet is not described."""
    bank = read(folder, "ITENS_PROVA_*.csv").sort(pl.col("CO_POSICAO").cast(pl.Int32))
    people, scored = read(folder, "responses_*.csv"), []
    for area, (slope, intercept) in SCALES.items():
        official = pl.col(f"NU_NOTA_{area}").cast(pl.Float64)
        for (code, language), papers in people.filter(official > 0).group_by(f"CO_PROVA_{area}", "TP_LINGUA"):
            chosen = pl.col("TP_LINGUA").is_null() | pl.col("TP_LINGUA").eq_missing(language)
            booklet = bank.filter(chosen, CO_PROVA=code, SG_AREA=area)
            theta = np.full(len(papers), np.nan)
            if len(booklet) == ITEMS_PER_AREA:
                theta = score_booklet(booklet, papers[f"TX_RESPOSTAS_{area}"], language)
            ours = pl.Series(slope * theta + intercept).fill_nan(None)
            scored.append(papers.select(area=pl.lit(area), official=official, score=ours))
    return pl.concat(scored)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    gap = (pl.col("score") - pl.col("official")).abs()
    by_area = enem_scores(Path(sys.argv[1])).group_by("area", maintain_order=True)
    print(by_area.agg(papers=pl.len(), scored=pl.col("score").count(), largest_gap=gap.max()))
