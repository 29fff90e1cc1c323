"""A free lock shows that another machine's writer is dead only where all machines share locks."""

import os
import sys

import h5py
import numpy as np
import pytest
from faults import on_node
from faults.history import files_in
from support.processes import python
from writers import START, VALUES, killed, make_old, paused

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it preloads a library into glibc")

each_kind = pytest.mark.parametrize("transactional", [False, True])


def writing(transactional, mode="a", **options):
    return f"""
file = h5bind.File(path, {mode!r}, transactional={transactional}, **{options})
file["new"] = np.arange(100_000)
if "old" in file:
    file["old"][...] = -1
"""


def attempt(call, path, node, after=()):
    """Return the last line that a call prints or raises. Those that it comes `after` may raise."""
    earlier = "".join(f"try: repr({one})\nexcept OSError: pass\n" for one in after)
    done = python(f"{START}{earlier}print({call})", path, **node)
    return (done.stdout or done.stderr).splitlines()[-1]


@each_kind
@pytest.mark.parametrize("mode", "awx")
@pytest.mark.parametrize("other", ["first", "second"])
def test_a_reader_changes_nothing(path, transactional, mode, other):
    if mode != "x":
        make_old(path)
    with paused(writing(transactional, mode), path, **on_node("first")):
        before = files_in(path.parent)
        opening = ["h5bind.File(path)", "h5bind.File(path, driver='core')"]
        assert "alive" in attempt("h5bind.recover(path)", path, on_node(other), after=opening)
        assert files_in(path.parent) == before
    with h5py.File(path) as file:
        assert np.array_equal(file["new"], np.arange(100_000))
    assert os.listdir(path.parent) == [path.name]


@pytest.mark.parametrize("mode", "aw")
def test_a_writer_keeps_out_of_a_transaction(path, mode):
    with paused(writing(True), make_old(path), **on_node("first")):
        before = files_in(path.parent)
        assert "recover --force" in attempt(f"h5bind.File(path, {mode!r})", path, on_node("second"))
        assert files_in(path.parent) == before


@each_kind
def test_a_dead_writer_elsewhere_takes_force(path, transactional):
    before = make_old(path, libver="latest").read_bytes()
    killed(writing(transactional), path, **on_node("first"))
    assert "recover --force" in attempt("h5bind.File(path, 'a')", path, on_node("second"))
    if not transactional:  # its flag keeps libhdf5 out
        assert "recover --force" in attempt("h5bind.File(path)", path, on_node("second"))
    assert attempt("h5bind.recover(path, force=True)", path, on_node("second")) == "True"
    assert path.read_bytes() == before and os.listdir(path.parent) == [path.name]


@each_kind
@pytest.mark.parametrize(("other", "shares_locks"), [("first", False), ("second", True)])
def test_a_writer_that_is_known_to_be_dead(path, transactional, other, shares_locks):
    killed(writing(transactional), make_old(path), **on_node("first", shares_locks))
    call = "h5bind.File(path)['old'][...].sum()"
    assert attempt(call, path, on_node(other, shares_locks)) == str(VALUES.sum())
    assert os.listdir(path.parent) == [path.name]


@pytest.mark.parametrize("locking", [True, False])
def test_a_live_writer_where_locks_are_shared(path, locking):
    with paused(writing(False, locking=locking), make_old(path), **on_node("first", True)):
        before = files_in(path.parent)
        attempt("h5bind.File(path, locking=False)", path, on_node("second", True))
        assert files_in(path.parent) == before
