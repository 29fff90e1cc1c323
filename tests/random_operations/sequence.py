"""One sequence: the files begin, random operations follow, and h5py reads the result."""

import random

from . import model, opening
from .files import draw_files
from .layouts import draw_layout, draw_lzf_rows
from .operations.creation import add_dataset
from .operations.registry import OPERATIONS, run_one
from .operations.settings import CACHE_BUDGETS
from .scene import Scene


def run_sequence(seed, log, skipped=()):
    """Run in the working directory, without the steps in `skipped`. Count the operations."""
    scene, plan = Scene(seed, log, skipped), random.Random(seed)
    scene.log(f"from {__package__}.vocabulary import *")
    scene.do(f"set_engine({plan.random() < 0.85})")
    scene.do(f"set_budget({plan.choice(CACHE_BUDGETS)})")
    scene.do(f"h5bind.set_num_threads({plan.choice([1, 2, 8, 8])})")
    # No result may depend on when the flushes come. By its own numbers, to leave the plan as it is.
    scene.flush_every = random.Random(f"{seed} flushes").choice([None] * 6 + [1e-5, 0.002])
    for number, file in enumerate(draw_files(plan)):
        _begin_file(scene, file, plan, first_step=1 + 5 * number)

    # Each sequence favours some operations and lacks others, which reaches rarer states than
    # the same mixture every time would.
    weights = {name: one.weight * plan.choice([0, 1, 1, 3]) for name, one in OPERATIONS.items()}
    steps = range(11, 11 + plan.randint(30, 50))
    for step in steps:
        run_one(scene, step, weights)

    scene.begin_step(steps.stop, "close_at_the_end")
    opening.close_all(scene)
    opening.compare_closed_files(scene)
    return scene.ran


def _begin_file(scene, file, plan, first_step):
    scene.files[file.name] = file
    contents = scene.model.files[file.name] = model.Contents()
    library = plan.choice(["h5bind", "h5py"])
    options = {"track_order": plan.random() < 0.15}
    if plan.random() < 0.2 and file.driver not in ("family", "split"):
        options["userblock_size"] = 512

    scene.begin_step(first_step, "begin_file")
    if file.driver == "object":
        # h5py leaves a BytesIO too short to be opened again, if the file ends in unwritten space.
        stream = "tempfile.TemporaryFile()" if library == "h5py" else "io.BytesIO()"
        scene.do(f"{file.stream} = {stream}")
    if library == "h5py":
        root = "begun"
        scene.do(f"begun = {file.opening('h5py', 'w', libver=file.bounds_for_h5py(), **options)}")
    else:
        root = opening.open_handle(scene, file, "w", **options)
        if file.committed:  # until its first commit there is no file to go back to
            opening.flush(scene, root)

    for step in range(first_step + 1, first_step + 1 + plan.randint(1, 3)):
        if step in scene.skipped:
            continue
        scene.begin_step(step, "first_dataset")
        raw_chunks = library == "h5py" and scene.chance(0.3)
        layout = draw_lzf_rows(scene.rng) if raw_chunks else draw_layout(scene.rng)
        add_dataset(scene, root, contents.root, scene.new_name("d"), layout, library, raw_chunks)

    if library == "h5py":
        scene.begin_step(first_step + 4, "take_over_from_h5py")
        scene.do("begun.close()")
        if file.driver == "object":
            scene.do(f"{file.stream} = moved_to_memory({file.stream})")
        opening.open_handle(scene, file, "r+")
