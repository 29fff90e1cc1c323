"""Rollbacks. The commits are the flushes and closes of `handles`."""

from .. import opening
from .registry import operation


@operation(5)
def roll_back(scene):
    handle = scene.pick(one for one in scene.handles if one.writable and one.file.committed)
    file = handle.file
    if scene.model.files[file.name].root.links.keys() != file.committed.root.links.keys():
        scene.expect(f"warns_of_rollback({handle})", True)
    else:  # the model does not know whether anything was done
        scene.do(f"warns_of_rollback({handle})")
    scene.model.files[file.name] = file.committed
    opening.forget_handle(scene, handle)
    for other in list(file.handles):
        scene.do(f"raises({other}.close)")  # it reports that the transaction has ended
        opening.forget_handle(scene, other)
    handle = opening.open_handle(scene, file, "r+")
    scene.expect(f"contents({handle})", scene.model.describe(scene.model.files[file.name].root))
