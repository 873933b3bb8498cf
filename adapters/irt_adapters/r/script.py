"""The standalone R scripts. They are the same for all data: nothing is ever pasted into them."""

from pathlib import Path
from typing import Literal

Engine = Literal["mirt", "ltm"]

SCRIPTS = Path(__file__).with_name("scripts")
_ENGINES = {"mirt": ("mirt_model", "mirt"), "ltm": ("ltm",)}


def write_validation_script(path: Path, engine: Engine) -> None:
    purpose = f"Repeats irtflow's validation against {engine}, from the tables in the folders beside it."
    _join(path, purpose, "validate", *_ENGINES[engine], "posterior", "newton", "saved", "case", "terms")


def write_export_script(path: Path) -> None:
    _join(
        path, "Builds a mirt model from the tables beside it, as model.rds.", "export", "mirt_model", "terms"
    )


def _join(path: Path, purpose: str, *parts: str) -> None:
    sources = [(SCRIPTS / f"{part}.R").read_text("utf-8") for part in (*parts, "launch")]
    path.write_text("\n".join([f"# {purpose}\n# Run: Rscript {path.name}\n", *sources]), "utf-8")
