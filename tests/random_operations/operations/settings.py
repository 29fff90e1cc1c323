"""Settings of the whole process, which may change while writes are pending."""

from .registry import operation

CACHE_BUDGETS = [0, 3000, 2**20, 2**28]


@operation(2, "reads")
def switch_engine(scene):
    scene.do(f"set_engine({scene.chance(0.6)})")


@operation(0.5, "reads")
def set_cache_budget(scene):
    scene.do(f"set_budget({scene.rng.choice(CACHE_BUDGETS)})")


@operation(0.5, "reads")
def set_engine_threads(scene):
    scene.do(f"h5bind.set_num_threads({scene.rng.choice([1, 2, 8])})")
