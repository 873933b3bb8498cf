"""Calibration beside the peers: the time of the fit, and how far from the optimum it ends."""

import statistics
import time
from collections.abc import Callable, Iterator, Sequence

import numpy as np

import irt_core
from benchmarks.peers import Peer, Timing
from irt_core.arrays import Floats, Ints

# A peer this slow is run only once.
_SLOW = 20.0


def median_seconds(work: Callable[[], object], runs: int = 5) -> float:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def fit(responses: Ints, model: str, threads: int, tolerance: float = 1e-4) -> irt_core.Calibration:
    """On the 61 points that the peers are given."""
    estimation = irt_core.Estimation(tolerance, quadrature=irt_core.Quadrature(), threads=threads)
    return irt_core.calibrate(responses, model, estimation=estimation)


def compare(
    responses: Ints, model: str, peers: Sequence[Peer], threads: int, rounds: int, limit: float
) -> Iterator[list[str]]:
    """A row for irtflow and one per peer, from rounds in which they take turns."""
    optimum = _parameters(fit(responses, model, threads, tolerance=1e-8))
    ours, theirs = [], {peer: list[Timing]() for peer in peers if model in peer.models}
    for _ in range(rounds):
        ours.append(median_seconds(lambda: fit(responses, model, threads), runs=3))
        for peer, timings in theirs.items():
            if not timings or timings[0].seconds < _SLOW:
                timings.append(peer.time(responses, model, threads, limit))
    own = statistics.median(ours)
    distance = np.abs(_parameters(fit(responses, model, threads)) - optimum).max()
    yield ["irtflow", f"{own:.3f}", "1", f"{distance:.0e}"]
    for peer, timings in theirs.items():
        seconds, found = statistics.median(timing.seconds for timing in timings), timings[0].parameters
        if found is None:
            yield [peer.name, f"over {seconds:.0f}", f"over {seconds / own:.0f}", "stopped"]
        else:
            yield [
                peer.name,
                f"{seconds:.2f}",
                f"{seconds / own:.0f}",
                f"{np.abs(found - optimum).max():.0e}",
            ]


def _parameters(result: irt_core.Calibration) -> Floats:
    if not result.converged or result.set_aside:
        raise SystemExit(f"irtflow did not fit every item. {result.verdict} {result.set_aside}")
    (family,) = result.items.families
    return family.model.natural(family.params)
