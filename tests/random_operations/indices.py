"""Random indices, as the text that goes between the brackets."""

import numpy as np


def mask(shape, seed):
    return np.random.default_rng(seed).random(shape) < 0.5


def evaluate(index):
    return eval(f"np.s_[{index}]", {"np": np, "mask": mask})


def draw_index(rng, shape):
    if not shape:
        return rng.choice(["()", "..."])
    [draw] = rng.choices([_whole, _row, _as_in_h5py, _as_in_numpy], [2, 2, 4, 2])
    return draw(rng, shape)


def _whole(rng, shape):
    return rng.choice(["...", ":", "()"])


def _row(rng, shape):
    # Mostly the same few, so that a read meets what a write has just left.
    return str(rng.choice([0, 0, -1, rng.randrange(shape[0])])) if shape[0] else ":"


def _slice(rng, length, steps):
    if rng.random() < 0.4:
        return ":"
    start, stop = (rng.choice(["", rng.randint(-length - 1, length + 1)]) for _ in range(2))
    return f"{start}:{stop}:{rng.choice(steps)}".removesuffix(":")


def _as_in_h5py(rng, shape):
    """An index that h5py accepts, and that means the same to NumPy."""
    if rng.random() < 0.1:
        return f"mask({shape}, {rng.randrange(1000)})"
    listed = rng.randrange(-len(shape), len(shape))
    parts = []
    for axis, length in enumerate(shape):
        if axis == listed and length:
            chosen = sorted(rng.sample(range(length), rng.randint(1, min(length, 6))))
            parts.append(rng.choice([str(chosen), f"mask({length}, {rng.randrange(1000)})"]))
        elif length and (listed < 0 or abs(axis - listed) == 1) and rng.random() < 0.5:
            parts.append(str(rng.randrange(-length, length)))
        else:
            parts.append(_slice(rng, length, ["", "", 2, 3, 5]))
    return ", ".join(parts[: rng.randint(1, len(parts))])


def _as_in_numpy(rng, shape):
    """An index with `None`, which h5py refuses, so that NumPy's rules apply."""
    together = rng.choice([(1,), (4,), (2, 3), (0,)])
    parts = []
    for length in shape:
        kind = rng.choice(["slice", "slice", "array", "integer"]) if length else "slice"
        if kind == "slice":
            parts.append(_slice(rng, length, ["", 2, -1, -2, -3]))
        elif kind == "integer":
            parts.append(str(rng.randrange(-length, length)))
        else:
            array = np.zeros(rng.choice([together, together[-1:], (1,)]), int)
            array.flat = [rng.randrange(-length, length) for _ in range(array.size)]
            parts.append(f"np.array({array.tolist()}, int)")
    if rng.random() < 0.5:
        start = rng.randint(0, len(parts))
        parts[start : rng.randint(start, len(parts))] = ["..."]
    parts.insert(rng.randint(0, len(parts)), "None")
    return ", ".join(parts)
