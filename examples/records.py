"""Keeps sensor readings as records of a compound type, and waveforms as ragged arrays.

Usage: python records.py FOLDER
"""

import sys
from pathlib import Path

import numpy as np

import h5bind

READING = np.dtype(
    [
        ("time", "int64"),
        ("sensor", "S8"),
        ("position", [("latitude", "float64"), ("longitude", "float64")]),
        ("temperature", "float32"),
        ("valid", "bool"),
    ]
)


def write(path: Path, count: int = 1000) -> None:
    """A structured array becomes a table. vlen_dtype lets each element have its own length."""
    rng = np.random.default_rng(0)
    records = np.zeros(count, READING)
    records["time"] = 1_700_000_000 + 60 * np.arange(count)
    records["sensor"] = rng.choice([b"roof", b"cellar", b"garden"], count)
    records["position"]["latitude"] = rng.uniform(47, 48, count)
    records["position"]["longitude"] = rng.uniform(8, 9, count)
    records["temperature"] = rng.normal(12, 6, count)
    records["valid"] = True

    with h5bind.File(path, "w") as file:
        readings = file.create_dataset("readings", data=records, compression="gzip")
        readings[100:110, "valid"] = False  # changes one field and leaves the others

        waveforms = file.create_dataset("waveforms", (6,), h5bind.vlen_dtype(np.dtype("float32")))
        for n, length in enumerate(rng.integers(2, 50, len(waveforms))):
            waveforms[n] = rng.normal(size=length).astype(np.float32)


def read(path: Path) -> None:
    """Index by position, by field name, or by a mask."""
    with h5bind.File(path, "r") as file:
        readings = file["readings"]
        print("First record:", readings[0])

        on_roof = (readings["sensor"] == b"roof") & readings["valid"]
        roof = readings[on_roof]
        print(f"{len(roof)} valid readings on the roof, mean {roof['temperature'].mean():.2f}")
        print("Two fields of the last three:", readings[-3:, "time", "temperature"])

        print("Waveform lengths:", [len(waveform) for waveform in file["waveforms"]])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    write(folder / "records.h5")
    read(folder / "records.h5")
