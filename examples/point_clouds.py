"""Writes point clouds in PointNet's layout, walks the file, and exports each cloud as text.

Usage: python point_clouds.py FOLDER
"""

import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import h5bind

POINTS = 2048
CLASSES = ["sphere", "cube", "octahedron"]
NORMS = [2, np.inf, 1]  # each shape is the unit sphere of one norm


def sample_surface(label: int, rng: np.random.Generator) -> NDArray[np.float32]:
    """Return points on the surface of a shape."""
    points = rng.normal(size=(POINTS, 3))
    points /= np.linalg.norm(points, NORMS[label], axis=1, keepdims=True)
    return points.astype(np.float32)


def write(path: Path) -> None:
    """Each split has N×2048×3 coordinates and N×1 labels."""
    rng = np.random.default_rng(0)
    with h5bind.File(path, "w") as file:
        file.attrs["classes"] = CLASSES
        for name, count in [("train", 24), ("test", 6)]:
            labels = rng.integers(len(CLASSES), size=(count, 1), dtype=np.uint8)
            clouds = np.stack([sample_surface(label, rng) for label in labels[:, 0]])
            split = file.create_group(name)
            split.create_dataset("data", data=clouds, compression="gzip", shuffle=True)
            split.create_dataset("label", data=labels)


def walk(path: Path) -> None:
    """Find out what a file holds without reading its arrays."""

    def show(name: str, item: object) -> None:
        if isinstance(item, h5bind.Dataset):
            print(name, item.shape, item.dtype)

    with h5bind.File(path, "r") as file:
        file.visititems(show)


def export(path: Path, folder: Path) -> None:
    """Write each test cloud as lines of "x y z", with just one cloud in memory at a time."""
    with h5bind.File(path, "r") as file:
        classes = file.attrs["classes"]
        labels = file["test/label"][:, 0]
        for n, cloud in enumerate(file["test/data"]):
            name = f"{n:03}_{classes[labels[n]]}.xyz"
            np.savetxt(folder / name, cloud, fmt="%.9g")  # nine digits keep a float32 exact
            print("Exported", name)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    write(folder / "point_clouds.h5")
    walk(folder / "point_clouds.h5")
    export(folder / "point_clouds.h5", folder)
