"""Times what all ranks do together, in rounds in which the contenders take turns."""

import statistics
from collections.abc import Callable
from typing import Any

from mpi4py import MPI

PEER, OURS = "h5py", "h5bind"
Times = dict[str, list[float]]
comm = MPI.COMM_WORLD


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    """Return this rank's result, and the time of the slowest rank."""
    comm.Barrier()
    start = MPI.Wtime()
    result = work()
    return result, comm.allreduce(MPI.Wtime() - start, MPI.MAX)


def take_turns(contenders: dict[str, Callable[[], float]], rounds: int) -> Times:
    """Return the times that each contender gives. Their order rotates from round to round."""
    order = list(contenders)
    times: Times = {name: [] for name in order}
    for _ in range(rounds + 1):
        for name in order:
            times[name].append(contenders[name]())
        order.append(order.pop(0))
    return {name: runs[1:] for name, runs in times.items()}  # the first round warms up


def report(title: str, times: Times, targets: dict[str, float]) -> None:
    """Print the medians. A target is h5bind's speed, as a multiple of that contender's."""
    print(f"\n{title}")
    for name, runs in times.items():
        line = f"{name:<22}{1000 * statistics.median(runs):>8.1f} ms"
        if name in targets:
            ratios = [theirs / ours for ours, theirs in zip(times[OURS], runs, strict=True)]
            low, ratio, high = statistics.quantiles(ratios, method="inclusive")
            line += f"   h5bind is {ratio:.3f}× as fast (quartiles {low:.3f} and {high:.3f}), "
            line += f"target {targets[name]:.2g}×{'' if ratio >= targets[name] else '  MISSED'}"
        print(line, flush=True)
