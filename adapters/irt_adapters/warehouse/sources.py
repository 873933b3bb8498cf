"""How a run names the files that it read."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Source:
    # What the file is to the run: "responses", "key", "layout" and so on.
    role: str
    # As reported: relative to the programme file, if there is one.
    name: str
    path: Path
    sha256: str
