"""The table of operations, and the drawing of one."""

import random
from collections.abc import Callable
from typing import NamedTuple

from ..scene import NotApplicable


class Operation(NamedTuple):
    run: Callable
    weight: float
    tags: tuple


OPERATIONS = {}


def operation(weight, *tags):
    """Register a function of the scene. `weight` is how often it is drawn, relative to others.

    The tags say which forked children may run it: "reads" if it changes nothing, and "changes"
    if it opens and closes no file and commits nothing.
    """

    def register(function):
        assert function.__name__ not in OPERATIONS
        OPERATIONS[function.__name__] = Operation(function, weight, tags)
        return function

    return register


def tagged(tag):
    """Return the weights of the operations with a tag."""
    return {name: one.weight for name, one in OPERATIONS.items() if tag in one.tags}


def run_one(scene, step, weights):
    """Draw operations by their `weights` until one applies, or it seems that none does."""
    if step in scene.skipped:
        return
    rng, names = random.Random(f"{scene.seed} {step}"), sorted(weights)
    for name in rng.choices(names, [weights[name] for name in names], k=10):
        scene.begin_step(step, name)
        try:
            OPERATIONS[name].run(scene)
        except NotApplicable:
            continue
        scene.ran[name] += 1
        return
