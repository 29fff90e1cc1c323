"""Opening and closing handles, which many operations do on their way."""

import copy

from .files import OWN_DRIVER, Handle


def open_handle(scene, file, mode, **options):
    if mode == "r" and not file.handles and file.driver not in OWN_DRIVER:
        # With libhdf5's drivers, a writable file cannot lead into one that is open for reading.
        mode = "r+" if any(other.can_lead_to(file) for other in scene.files.values()) else mode
    writable = mode != "r"
    if not writable:
        for other in scene.files.values():
            other.may_be_held_read_only = True
    if not file.handles:
        if writable and file.may_be_held_read_only:
            # libhdf5 does not open a file for writing while it has it open for reading.
            scene.let_go(lambda place: file.name in place.other_files)
            file.may_be_held_read_only = not all(handle.writable for handle in scene.handles)
        file.writable = writable
        options["transactional"] = writable and file.uses_transactions and scene.chance(0.85)
    else:  # it shares the transaction whether it asks for one or not
        options["transactional"] = bool(writable and file.committed and scene.chance(0.5))
    if writable and (mode == "w" or scene.chance(0.7)):
        options["libver"] = file.libver
    is_in_transaction = options["transactional"] or file.committed
    if writable and not is_in_transaction and scene.flush_every:
        options["flush_every"] = scene.flush_every

    handle = Handle(scene.new_name("f"), file, writable)
    scene.do(f"{handle} = {file.opening('h5bind', mode, **options)}")
    if options["transactional"] and not file.handles:
        file.committed = copy.deepcopy(scene.model.files[file.name])
    file.handles.append(handle)
    return handle


def flush(scene, handle):
    scene.do(f"{handle}.flush()")
    _note_commit(scene, handle)


def flush_dataset(scene, place):
    scene.do(f"{place}.flush()")
    if (file := scene.files[place.filename]).flushed:
        file.flushed = copy.deepcopy(scene.model.files[file.name])


def close_handle(scene, handle):
    scene.do(f"{handle}.close()")
    _note_commit(scene, handle)
    forget_handle(scene, handle)


def forget_handle(scene, handle):
    """Clear up after a handle that has been closed."""
    file = handle.file
    file.handles.remove(handle)
    scene.let_go(lambda place: place in scene.kept and place.handle is handle)
    if not file.handles:
        file.committed = None
        for place in scene.maps:
            if place.filename == file.name:  # a map outlives its file
                scene.expect(f"np.array({place})", place.node.values)
        scene.let_go(lambda place: place in scene.maps and place.filename == file.name)


def close_all(scene):
    while scene.handles:
        close_handle(scene, scene.pick(scene.handles))
    for file in scene.files.values():
        file.may_be_held_read_only = False


def compare_closed_files(scene):
    for file in scene.files.values():
        scene.do(f"oracle = {file.opening('h5py', 'r')}")
        expected = scene.model.describe(scene.model.files[file.name].root)
        scene.expect("contents(oracle)", expected, reader="the closed file")
        scene.do("oracle.close()")


def open_all(scene):
    for file in scene.files.values():
        open_handle(scene, file, scene.rng.choice(["r+", "r+", "r+", "a", "r"]))


def _note_commit(scene, handle):
    if handle.writable and handle.file.committed:
        handle.file.committed = copy.deepcopy(scene.model.files[handle.file.name])
