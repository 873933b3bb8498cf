"""Writing a set of result files together, and never over a file that was read."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from filecmp import cmp
from pathlib import Path
from tempfile import TemporaryDirectory

from irt_core import InputError
from irt_core.errors import listed


@dataclass(frozen=True)
class Outputs:
    """Files are written to `stage`, and reach `folder` only when published."""

    folder: Path
    stage: Path
    # Every file that the command can write, in the order in which they are published.
    names: Sequence[str]

    def publish(self) -> list[Path]:
        """Replace an earlier run's files. They all go first, so that the two runs are never mixed."""
        written = [name for name in self.names if (self.stage / name).exists()]
        doomed = {*written, *_earlier_files(self.folder, self.names)}
        remove(self.folder, [name for name in self.names if name in doomed])
        return [(self.stage / name).replace(self.folder / name) for name in written]

    def publish_new(self) -> list[Path]:
        """Publish whatever was staged, unless a different file has one of its names."""
        staged = {path: self.folder / path.name for path in sorted(self.stage.iterdir())}
        if taken := [
            new for path, new in staged.items() if new.exists() and not cmp(path, new, shallow=False)
        ]:
            raise InputError(f"This would overwrite {listed(taken)}. Choose another --out folder.")
        return [path.replace(new) for path, new in staged.items()]


@contextmanager
def staging(folder: Path, names: Sequence[str] = (), inputs: Iterable[Path | None] = ()) -> Iterator[Outputs]:
    """Enter before the work begins, so that a folder that cannot be written costs no time."""
    protect(folder, names, inputs)
    new_folders = [path for path in (folder, *folder.parents) if not path.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        stage = TemporaryDirectory(prefix=".irtflow-", dir=folder)
    except OSError as error:
        raise InputError(f"Results cannot be written to the folder {folder}: {error.strerror}.") from None
    try:
        with stage:
            yield Outputs(folder, Path(stage.name), names)
    finally:
        for path in new_folders:
            if path.is_dir() and not any(path.iterdir()):
                path.rmdir()


def protect(folder: Path, names: Sequence[str], inputs: Iterable[Path | None]) -> None:
    read = [path for path in inputs if path and path.exists()]
    for target in (folder / name for name in names if (folder / name).exists()):
        if not target.is_file():
            raise InputError(f"{target} is not a regular file, so a result cannot take its place.")
        if any(target.samefile(path) for path in read):
            raise InputError(f"{target} is an input, and the results would replace it. Write them elsewhere.")


def _earlier_files(folder: Path, names: Sequence[str]) -> Iterable[str]:
    """What an earlier run wrote. Any other file is the user's, though it may have a result's name."""
    if not names or not (last := folder / names[-1]).exists():
        return ()
    if last.suffix != ".json":
        return names
    try:
        return list(json.loads(last.read_bytes()).get("outputs", names))
    except (ValueError, AttributeError):
        return ()


def remove(folder: Path, names: Sequence[str]) -> None:
    for name in reversed(names):
        (folder / name).unlink(missing_ok=True)
