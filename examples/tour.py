"""A tour of groups, datasets and attributes.

Usage: python tour.py FOLDER
"""

import sys
from pathlib import Path

import numpy as np

import h5bind


def write(path: Path) -> None:
    """A file is a tree of groups, with arrays for leaves. Both can carry attributes."""
    with h5bind.File(path, "w") as file:
        file.attrs["title"] = "Weather at two stations"

        # Assigning an array is the short way. Groups along the path are made as needed.
        file["stations/oslo/temperature"] = np.array([-4.3, -4.0, -0.2, 4.5, 10.8, 15.2])
        file["stations/oslo"].attrs["position"] = [59.91, 10.75]

        zurich = file.create_group("stations/zürich")
        zurich.attrs["position"] = [47.38, 8.54]
        zurich.attrs["instruments"] = ["thermometer", "rain radar"]

        # create_dataset gives control of type and storage. What is never written takes no space.
        rain = zurich.create_dataset(
            "rain", (365, 24), "float32", chunks=(73, 24), compression="gzip", fillvalue=-1
        )
        rain.attrs["units"] = "mm/h"
        rain[:31] = 0
        rain[14, 6:9] = [0.5, 2.0, 1.25]

        file["year"] = 2024
        file["draft"] = np.zeros(3)
        del file["draft"]


def read(path: Path) -> None:
    """Groups work like dictionaries, and datasets like arrays that read what is indexed."""

    def show(name: str, item: object) -> None:
        if isinstance(item, h5bind.Dataset):
            print(f"  {name}  {item.shape} {item.dtype}")
        else:
            print(f"  {name}/")

    with h5bind.File(path, "r") as file:
        print(file.attrs["title"], "in", file["year"][()])
        file.visititems(show)

        for name, station in file["stations"].items():
            print(name, "is at", station.attrs["position"], "and records", ", ".join(station))

        rain = file["stations/zürich/rain"]
        print("Rain on the morning of 15 January:", rain[14, 5:10], rain.attrs["units"])
        print("Days with readings:", np.count_nonzero(rain[:, 0] != rain.fillvalue))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    write(folder / "tour.h5")
    read(folder / "tour.h5")
