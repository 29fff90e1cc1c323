"""Random indices, as the text that goes between the brackets."""

import math

import numpy as np

_INTEGER_TYPES = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]


def mask(shape, seed):
    return np.random.default_rng(seed).random(shape) < 0.5


def coordinates(length, count, seed):
    return np.random.default_rng(seed).integers(0, length, count)


def _listed_blocks(*numbers):
    start, stride, count, block = map(int, numbers)
    return [start + stride * i + j for i in range(count) for j in range(block)]


def evaluate(index):
    """Return the index that means the same to NumPy."""
    names = {"np": np, "mask": mask, "coordinates": coordinates, "MultiBlockSlice": _listed_blocks}
    return eval(f"np.s_[{index}]", names)


def draw_points(rng, shape):
    """At least as many points as elements, though some repeat and so others are left out."""
    count = math.prod(shape) + rng.choice([0, 3])
    return ", ".join(f"coordinates({length}, {count}, {rng.randrange(1000)})" for length in shape)


def draw_index(rng, shape, blocks=True):
    """`blocks` allows a MultiBlockSlice, which only datasets take."""
    if not shape:
        return rng.choice(["()", "..."])
    [draw] = rng.choices([_whole, _row, _as_in_h5py, _as_in_numpy, _blocks], [2, 2, 4, 2, blocks])
    return draw(rng, shape)


def _type_for(rng, numbers):
    least, most = min(numbers, default=0), max(numbers, default=0)
    fitting = [it for it in _INTEGER_TYPES if np.iinfo(it).min <= least <= most <= np.iinfo(it).max]
    return rng.choice(fitting)


def _integer(rng, number, plain=0.7):
    """NumPy's own integers overflow in arithmetic or, if unsigned, make floats."""
    if number == "" or rng.random() < plain:
        return str(number)
    name = _type_for(rng, [number])
    return f"np.{name}({number})" if rng.random() < 0.8 else f"np.array({number}, {name!r})"


def _array(rng, numbers):
    return f"np.array({numbers}, {_type_for(rng, np.ravel(numbers).tolist())!r})"


def _whole(rng, shape):
    return rng.choice(["...", ":", "()"])


def _row(rng, shape):
    # Mostly the same few, so that a read meets what a write has just left.
    return _integer(rng, rng.choice([0, 0, -1, rng.randrange(shape[0])])) if shape[0] else ":"


def _slice(rng, length, steps):
    if rng.random() < 0.4:
        return ":"
    start, stop = (rng.choice(["", rng.randint(-length - 1, length + 1)]) for _ in range(2))
    return ":".join(_integer(rng, it) for it in (start, stop, rng.choice(steps))).removesuffix(":")


def _blocks(rng, shape):
    axis = rng.randrange(len(shape))
    parts = [_slice(rng, length, ["", 2]) for length in shape]
    if length := shape[axis]:
        block = rng.randint(1, min(length, 3))
        start, stride = rng.randint(0, length - block), block + rng.randint(0, length // 3)
        count = rng.randint(1, (length - start - block) // stride + 1)
        numbers = (_integer(rng, number, plain=0.3) for number in (start, stride, count, block))
        parts[axis] = f"MultiBlockSlice({', '.join(numbers)})"
    return ", ".join(parts)


def _as_in_h5py(rng, shape):
    """An index that h5py accepts, and that means the same to NumPy."""
    if rng.random() < 0.1:
        return f"mask({shape}, {rng.randrange(1000)})"
    listed = rng.randrange(-len(shape), len(shape))
    parts = []
    for axis, length in enumerate(shape):
        if axis == listed and length:
            chosen = sorted(rng.sample(range(length), rng.randint(1, min(length, 6))))
            masked = f"mask({length}, {rng.randrange(1000)})"
            parts.append(rng.choice([str(chosen), _array(rng, chosen), masked]))
        elif length and (listed < 0 or abs(axis - listed) == 1) and rng.random() < 0.5:
            parts.append(_integer(rng, rng.randrange(-length, length)))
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
            parts.append(_integer(rng, rng.randrange(-length, length)))
        else:
            array = np.zeros(rng.choice([together, together[-1:], (1,)]), int)
            array.flat = [rng.randrange(-length, length) for _ in range(array.size)]
            parts.append(_array(rng, array.tolist()))
    if rng.random() < 0.5:
        start = rng.randint(0, len(parts))
        parts[start : rng.randint(start, len(parts))] = ["..."]
    parts.insert(rng.randint(0, len(parts)), "None")
    return ", ".join(parts)
