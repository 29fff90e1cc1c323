"""Grows a compressed image dataset one image at a time, then reads it in shuffled batches.

Usage: python images.py FOLDER [IMAGES]
"""

import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import h5bind

SHAPE = (224, 224, 3)
LABELS = ["cat", "golden retriever", "crème brûlée", "折り紙"]
BATCH_SIZE = 32


def make_images(count: int) -> Iterator[tuple[NDArray[np.uint8], str]]:
    """Stand in for a folder of photographs with noisy colour gradients."""
    rng = np.random.default_rng(0)
    y, x, _ = np.indices(SHAPE, dtype=np.float32) / SHAPE[0]
    for _ in range(count):
        down, across = rng.uniform(0, 120, (2, 3)).astype(np.float32)
        image = (down * y + across * x).astype(np.uint8) + rng.integers(0, 4, SHAPE, np.uint8)
        yield image, LABELS[rng.integers(len(LABELS))]


def write(path: Path, samples: list[tuple[NDArray[np.uint8], str]]) -> None:
    """Start with no images and an unlimited first axis, and make room for each as it comes."""
    with h5bind.File(path, "w") as file:
        train = file.create_group("train")
        images = train.create_dataset(
            "images",
            (0, *SHAPE),
            "uint8",
            maxshape=(None, *SHAPE),
            chunks=(32, *SHAPE),
            compression="gzip",
        )
        images.attrs["channels"] = ["red", "green", "blue"]
        labels = train.create_dataset("labels", (0,), h5bind.string_dtype(), maxshape=(None,))
        for n, (image, label) in enumerate(samples):
            images.resize(n + 1, axis=0)
            images[n] = image
            labels.resize(n + 1, axis=0)
            labels[n] = label


def read_epoch(path: Path) -> dict[str, int]:
    """Visit every image once, in random order. Return the sum of the pixels for each label."""
    totals = dict.fromkeys(LABELS, 0)
    with h5bind.File(path, "r") as file:
        images, labels = file["train/images"], file["train/labels"].asstr()
        order = np.random.default_rng(1).permutation(len(images))
        for start in range(0, len(order), BATCH_SIZE):
            # h5bind takes indices in any order. Sorted, the same line also runs on h5py.
            batch = sorted(order[start : start + BATCH_SIZE])
            for image, label in zip(images[batch], labels[batch], strict=True):
                totals[label] += int(image.sum())
    return totals


def print_tree(path: Path) -> None:
    """Print each group and dataset under its parent."""

    def show(name: str, item: object) -> None:
        line = "  " * (name.count("/") + 1) + name.rpartition("/")[2]
        if not isinstance(item, h5bind.Dataset):
            print(f"{line}/")
            return
        kind = "str" if h5bind.check_string_dtype(item.dtype) else item.dtype
        storage = f", {item.compression} in chunks of {item.chunks}" if item.compression else ""
        print(f"{line}  {item.shape} {kind}{storage}")

    print(path.name)
    with h5bind.File(path, "r") as file:
        file.visititems(show)


def main(folder: Path, count: int = 512) -> None:
    """Write, read and report."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "images.h5"
    samples = list(make_images(count))
    size = sum(image.nbytes for image, _ in samples) / 1e6

    start = time.perf_counter()
    write(path, samples)
    written = time.perf_counter()
    totals = read_epoch(path)
    done = time.perf_counter()

    print_tree(path)
    print("Pixel sums:", totals)
    for job, seconds in [("Wrote", written - start), ("Read shuffled", done - written)]:
        print(f"{job}: {count / seconds:,.0f} images/s, {size / seconds:,.0f} MB/s")
    print(f"{size:.0f} MB of pixels take {path.stat().st_size / 1e6:.0f} MB in {path}")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
