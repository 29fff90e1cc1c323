"""Collects samples with `append`, trains on shuffled `batches`, and resumes from a `save`.

Usage: python training.py FOLDER
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np

import h5bind

FEATURES = 16


def collect(path: Path) -> None:
    """The first append creates a dataset that can grow."""
    rng = np.random.default_rng(0)
    boundary = rng.normal(size=FEATURES)
    with h5bind.File(path, "w") as file:
        for count in rng.integers(100, 500, 40):
            samples = rng.normal(size=(count, FEATURES)).astype(np.float32)
            file.append("train/features", samples, compression="gzip", shuffle=True)
            file.append("train/labels", samples @ boundary > 0)
        print(file.tree())


def train(path: Path, checkpoint: Path, epochs: int) -> None:
    """Fit a logistic regression, carrying on from the checkpoint if there is one."""
    state: dict[str, Any] = {"epoch": 0, "model": {"weights": np.zeros(FEATURES), "bias": 0.0}}
    if checkpoint.exists():
        state = h5bind.load(checkpoint)
        print("Resuming after epoch", state["epoch"])
    model = state["model"]
    with h5bind.File(path, "r") as file:
        features, labels = file["train/features"], file["train/labels"]
        for epoch in range(state["epoch"] + 1, epochs + 1):
            right = 0
            for x, y in h5bind.batches(features, labels, size=64, shuffle=True, seed=epoch):
                error = 1 / (1 + np.exp(-(x @ model["weights"] + model["bias"]))) - y
                model["weights"] -= 0.1 * error @ x / len(x)
                model["bias"] -= 0.1 * error.mean()
                right += int(np.sum(abs(error) < 0.5))
            print(f"Epoch {epoch}: {right / len(labels):.1%} right")
            # If the program is killed meanwhile, the checkpoint before this one stays whole.
            h5bind.save(checkpoint, {"epoch": epoch, "model": model})


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    data, checkpoint = folder / "training.h5", folder / "checkpoint.h5"
    collect(data)
    checkpoint.unlink(missing_ok=True)
    train(data, checkpoint, epochs=2)
    train(data, checkpoint, epochs=4)
