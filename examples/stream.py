"""Appends a stream of unknown length to an unlimited axis, over two runs of a logger.

Usage: python stream.py FOLDER
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import h5bind

CHANNELS = 8
SAMPLE_RATE = 1000


def acquire(seed: int) -> Iterator[NDArray[np.int16]]:
    """Stand in for an instrument that delivers blocks of uneven length."""
    rng = np.random.default_rng(seed)
    for length in rng.integers(1, 700, 40):
        yield rng.normal(0, 50, (length, CHANNELS)).astype(np.int16)


def create(path: Path) -> None:
    """None in maxshape makes an axis unlimited."""
    with h5bind.File(path, "w") as file:
        signal = file.create_dataset(
            "signal",
            (0, CHANNELS),
            "int16",
            maxshape=(None, CHANNELS),
            chunks=(4096, CHANNELS),
            compression="gzip",
            shuffle=True,
            fletcher32=True,
        )
        signal.attrs["sample_rate"] = SAMPLE_RATE


def append(path: Path, blocks: Iterator[NDArray[np.int16]]) -> None:
    """Carry on where the last run stopped."""
    with h5bind.File(path, "r+") as file:
        signal = file["signal"]
        for count, block in enumerate(blocks, 1):
            signal.append(block)
            if count % 10 == 0:
                file.flush()  # hands everything so far to the operating system


def summarize(path: Path) -> None:
    """Only the chunks that an index touches are read."""
    with h5bind.File(path, "r") as file:
        signal = file["signal"]
        rate = int(signal.attrs["sample_rate"])
        print(f"{len(signal)} samples, {len(signal) / rate:.1f} seconds")
        print("Peak of each channel in the last second:", np.abs(signal[-rate:]).max(axis=0))
        print("Channel 0, every fifth second:", signal[:: 5 * rate, 0])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    create(folder / "stream.h5")
    for run in range(2):
        append(folder / "stream.h5", acquire(seed=run))
    summarize(folder / "stream.h5")
