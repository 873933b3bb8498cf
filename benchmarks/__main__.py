"""Prints a Markdown table for each part of the benchmark."""

import argparse
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from benchmarks import fits, peers, workloads

PARTS = [*workloads.FITS]


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 manage.py benchmark")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; all by default")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--limit", type=float, default=60, help="seconds after which a peer is stopped")
    parser.add_argument("--peers", default="", help="only those whose name holds this text")
    parser.add_argument("--rscript", help="the Rscript of an R that has mirt")
    parser.add_argument(
        "--enem", type=Path, default=Path("../shared/formats/bilog/enem-math-3pl/amostraMT.dat")
    )
    given = parser.parse_args()
    if unknown := set(given.parts) - set(PARTS):
        parser.error(f"there is no part called {', '.join(unknown)}")

    rivals = [peers.pypi_mirt("squarem"), peers.pypi_mirt("plain"), *peers.r_peers(given.rscript)]
    rivals = [peer for peer in rivals if given.peers in peer.name]
    for part in given.parts or PARTS:
        if part == "enem" and not given.enem.exists():
            print(f"\nenem is left out: there is no {given.enem}.")
        else:
            workload = workloads.FITS[part]
            responses = workloads.read_enem(given.enem) if part == "enem" else workload.simulate(given.seed)
            rows = fits.compare(responses, workload.model, rivals, given.threads, given.rounds, given.limit)
            print_table(part, ["Program", "Seconds", "Ratio", "Distance from the optimum"], rows)


main()
