"""A file that is written in SWMR mode, and then read in it."""

from .. import opening
from ..files import OWN_DRIVER
from . import extents, following, transfers
from .registry import OPERATIONS, operation, run_one, tagged


@operation(1)
def write_and_read_live(scene):
    file = scene.pick(
        file
        for file in scene.files.values()
        if file.driver in OWN_DRIVER and not file.uses_transactions
        if file.libver not in (None, "earliest", "v108")
    )
    # SWMR allows no change but of the datasets that are there.
    modules = extents.__name__, following.__name__, transfers.__name__
    weights = {name: it.weight for name, it in OPERATIONS.items() if it.run.__module__ in modules}
    reads = {name: weights[name] for name in weights.keys() & tagged("reads")}
    steps = scene.inner_steps(9)
    opening.close_all(scene)
    scene.stays_in_one_file = True  # SWMR would spread to the others
    handle = opening.open_handle(scene, file, "r+", libver=file.libver)
    scene.do(f"{handle}.swmr_mode = True")
    for step in steps[:6]:
        run_one(scene, step, weights)
    opening.close_all(scene)
    opening.open_handle(scene, file, "r", swmr=True)
    for step in steps[6:]:
        run_one(scene, step, reads)
    opening.close_all(scene)
    scene.stays_in_one_file = False
    opening.open_all(scene)
