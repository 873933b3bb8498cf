"""Set up .venv from the lock file, then run the checks or an irtflow command in it.

python3 manage.py check        sets R up, then ruff, mypy, import-linter and the tests
python3 manage.py benchmark    timings beside other programs; see --help
python3 manage.py lock         rewrite requirements.lock from pyproject.toml
python3 manage.py ARGS...      irtflow ARGS...
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
CHECKS = ["ruff check", "ruff format --check", "mypy", "lint-imports", "pytest -q -n auto"]
# One version of each package for every Python, so that the checks give the same verdict on all.
LOCK = (
    "uv pip compile -q pyproject.toml --group dev --universal --python-version 3.11"
    " --fork-strategy fewest"
    " --no-header --no-annotate --generate-hashes -o requirements.lock"
)


def run(command: list[str], folder: Path = ROOT) -> None:
    program, *arguments = command
    environment = os.environ | {"VIRTUAL_ENV": str(ENVIRONMENT)}
    status = subprocess.call([PROGRAMS / program, *arguments], cwd=folder, env=environment)
    if status:
        sys.exit(status)


def main(arguments: list[str]) -> None:
    if not any(PROGRAMS.glob("uv*")):
        print("Setting up .venv ...", flush=True)
        venv.create(ENVIRONMENT, with_pip=True)
        run(["python", "-m", "pip", "install", "-q", "--disable-pip-version-check", "uv"])
    if arguments == ["lock"]:
        run(LOCK.split())
    run(["uv", "pip", "install", "-q", "--compile-bytecode", "-r", "requirements.lock", "-e", "."])
    if arguments == ["check"]:
        print("$ irtflow r-setup", flush=True)
        if subprocess.call([PROGRAMS / "irtflow", "r-setup"]):
            print(
                "Going on. Without an R of your own, the tests against mirt are skipped, or fail in CI.",
                flush=True,
            )
        for check in CHECKS:
            print(f"$ {check}", flush=True)
            run(check.split())
    elif arguments[:1] == ["benchmark"]:
        run(["python", "-m", "benchmarks", *arguments[1:]])
    elif arguments != ["lock"]:
        run(["irtflow", *arguments], Path.cwd())


if __name__ == "__main__":
    main(sys.argv[1:])
