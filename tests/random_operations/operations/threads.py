"""Python threads that work at the same time."""

import numpy as np

from ..indices import evaluate
from .registry import operation
from .transfers import is_mapped

_THREADS = 8


@operation(1.5)
def write_and_read_on_threads(scene):
    """Each thread has its own rows, but shares chunks with others, and maybe an object."""

    def suits(dataset):
        return dataset.shape and dataset.values.size and is_mapped(dataset, ...)

    dataset = scene.pick_dataset(suits, writable=True).node
    length, interleaved = dataset.shape[0], scene.chance(0.5)
    jobs, expected = [], {}
    for thread in range(_THREADS):
        place = scene.pick_dataset(lambda other: other is dataset, writable=True)
        start, stop = (length * part // _THREADS for part in (thread, thread + 1))
        index = f"{thread}::{_THREADS}" if interleaved else f"{start}:{stop}"
        key = evaluate(index)
        expression, values = scene.new_values(dataset.layout, np.shape(dataset.values[key]))
        jobs.append(f"({place}, np.s_[{index}], {expression})")
        scene.model.write(dataset, key, values)
        expected[thread] = values
    scene.expect(f"at_once({', '.join(jobs)})", expected)
