"""Forked children that read, and ones that write and then are killed or just end."""

import copy
import multiprocessing
import os
import pickle
import signal
import traceback

from .. import model, opening
from ..files import OWN_DRIVER
from ..scene import require
from .registry import operation, run_one, tagged
from .transfers import write_at

_CHILD_SECONDS = 20


class ChildFailed(Exception):
    pass


def _report(scene, work, last_line, descriptor):
    signal.alarm(_CHILD_SECONDS)
    scene.indent = "    "
    try:
        report = (None, work())
        scene.log(last_line)
    except Exception as error:
        report = (f"{type(error).__name__}: {error}\n{traceback.format_exc()}", None)
    with open(descriptor, "wb") as pipe:
        pickle.dump(report, pipe, protocol=5)  # older ones lose the byte order


def _result(reading, writing, wait):
    """Return what a child reports. `wait` gives its exit status."""
    os.close(writing)
    with open(reading, "rb") as pipe:
        report = pipe.read()
    if status := wait():
        raise ChildFailed(signal.strsignal(-status) if status < 0 else f"exit status {status}")
    failure, result = pickle.loads(report)
    if failure:
        raise ChildFailed(failure)
    return result


def _in_child(scene, work):
    """Return the result of `work` in a child, which then ends without closing anything."""
    scene.log("if not os.fork():")
    reading, writing = os.pipe()
    if not (pid := os.fork()):
        try:
            _report(scene, work, "os._exit(0)", writing)
        finally:
            os._exit(0)
    result = _result(reading, writing, lambda: os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
    scene.log("os.wait()")
    return result


def _in_worker(scene, work):
    """Return the result of `work` in a worker of multiprocessing, whose variables outlive it."""
    scene.log("def work():")
    reading, writing = os.pipe()
    arguments = (scene, work, "globals().update(locals())", writing)
    worker = multiprocessing.get_context("fork").Process(target=_report, args=arguments)
    worker.start()
    result = _result(reading, writing, lambda: worker.join() or worker.exitcode)
    scene.log("worker = multiprocessing.get_context('fork').Process(target=work)")
    scene.log("worker.start(); worker.join()")
    return result


def _run_some(scene, tag, steps):
    for step in steps:
        run_one(scene, step, tagged(tag))


@operation(0.7)
def read_in_child(scene):
    # Only h5bind's own driver keeps a child from writing its parent's file.
    require(all(one.file.driver in OWN_DRIVER or not one.file.writable for one in scene.handles))
    _in_child(scene, lambda: _run_some(scene, "reads", scene.inner_steps(5)))


@operation(0.7)
def kill_writer(scene):
    """What a flush or commit through any handle has covered is in the file, and no later change."""
    # `recover` has to find the file under its own name.
    file = scene.pick(
        file for file in scene.files.values() if file.driver in (*OWN_DRIVER, "stdio", "core")
    )
    step, modes = scene.step, ["r+", *scene.rng.choices(["r+", "a", "r"], k=2)]
    before_flush = scene.inner_steps(4)
    after_commit = scene.inner_steps(7)[len(before_flush) :]
    opening.close_all(scene)

    def write_and_flush():
        scene.stays_in_one_file = True  # the flush does not reach the others
        for mode in modes[: scene.rng.randint(1, 3)]:
            opening.open_handle(scene, file, mode)
        _run_some(scene, "changes", before_flush)
        scene.begin_step(step, "flush_in_child")
        _leave_a_write_pending(scene)
        handle = scene.pick(one for one in file.handles if one.writable or not file.committed)
        if not file.committed:
            opening.flush(scene, handle)
            file.flushed = copy.deepcopy(scene.model.files[file.name])
            if file.driver in OWN_DRIVER and not scene.flush_every:
                _run_some(scene, "changes", after_commit)
            return file.flushed
        scene.rng.choice([opening.flush, opening.close_handle])(scene, handle)
        committed = file.committed or scene.model.files[file.name]
        _run_some(scene, "changes", after_commit)
        return committed

    scene.model.files[file.name] = _in_child(scene, write_and_flush)
    scene.do(f"h5bind.recover({file.name!r})")
    opening.compare_closed_files(scene)
    opening.open_all(scene)


@operation(0.3)
def leave_open_in_worker(scene):
    """multiprocessing ends a forked worker by `os._exit`, yet all that it wrote is in the file."""
    file = scene.pick(file for file in scene.files.values() if file.driver in OWN_DRIVER)
    step, steps = scene.step, scene.inner_steps(3)
    opening.close_all(scene)

    def write():
        scene.stays_in_one_file = True
        opening.open_handle(scene, file, "r+")
        _run_some(scene, "changes", steps)
        scene.begin_step(step, "end_of_worker")
        _leave_a_write_pending(scene)
        return scene.model.files[file.name]

    scene.model.files[file.name] = _in_worker(scene, write)
    handle = opening.open_handle(scene, file, "r")
    scene.expect(f"contents({handle})", scene.model.describe(scene.model.files[file.name].root))
    opening.close_all(scene)
    scene.do(f"h5bind.recover({file.name!r})")
    opening.compare_closed_files(scene)
    opening.open_all(scene)


def _leave_a_write_pending(scene):
    """Write a little through an object that stays open, so that it can wait in a cache."""
    places = [
        place
        for place in scene.places(model.Dataset)
        if place.path and scene.may_write(place)
        if place.node.shape and place.node.values.size
    ]
    if places:
        write_at(scene, scene.keep(scene.pick(places)), "0")
