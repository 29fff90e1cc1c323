"""visit and its relatives."""

import sys
import threading

import h5py
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import h5bind

METHODS = ["visit", "visititems", "visit_links", "visititems_links"]

steps = st.lists(
    st.tuples(
        st.sampled_from(["group", "group", "dataset", "hard", "soft", "external"]),
        st.text("aB_é0", min_size=1, max_size=2),
        st.integers(0, 20),
        st.integers(0, 20),
    ),
    max_size=20,
)


def build(file, recipe):
    groups, objects = [file], [file]
    for kind, name, where, what in recipe:
        parent, target = groups[where % len(groups)], objects[what % len(objects)]
        if name in parent:
            continue
        if kind == "group":
            groups.append(parent.create_group(name, track_order=bool(what % 2)))
            objects.append(groups[-1])
        elif kind == "dataset":
            objects.append(parent.create_dataset(name, data=what))
        elif kind == "hard":
            parent[name] = target
        elif kind == "soft":
            parent[name] = h5py.SoftLink(target.name)
        else:
            parent[name] = h5py.ExternalLink("absent.h5", "/")
    return groups[len(groups) // 2].name


def record(group, method):
    calls = []

    def note(path, thing=None):
        where = getattr(thing, "name", None) or getattr(thing, "path", None)
        calls.append((path, type(thing).__name__, where))

    getattr(group, method)(note)
    return calls


@settings(max_examples=60)
@given(steps)
def test_walks_agree_with_h5py(path, recipe):
    with h5py.File(path, "w") as oracle:
        starts = ["/", build(oracle, recipe)]
        expected = [record(oracle[start], method) for start in starts for method in METHODS]
    with h5bind.File(path) as file:
        assert [record(file[start], method) for start in starts for method in METHODS] == expected


@pytest.mark.parametrize("method", METHODS)
def test_any_result_but_none_stops_the_walk(file, method):
    file.create_group("a/b/c")
    seen = []
    result = getattr(file, method)(lambda path, *_: seen.append(path) or {"a/b": 0}.get(path))
    assert (result, seen) == (0, ["a", "a/b"])


def test_depth_is_not_limited_by_recursion(file):
    depth = sys.getrecursionlimit() + 100
    group = file
    for _ in range(depth):
        group = group.create_group("g")
    assert len(record(file, "visit")) == depth


def test_other_threads_can_use_the_library_meanwhile(file):
    file.create_group("a")
    counts = []

    def count_in_a_thread(path):
        thread = threading.Thread(target=lambda: counts.append(len(file)), daemon=True)
        thread.start()
        thread.join(30)
        return list(counts)

    assert file.visit(count_in_a_thread) == [1]


def test_deleting_during_the_walk(file):
    for name in ("a/x", "b/x", "c/x"):
        file.create_group(name)
    seen = []

    def prune(path, obj):
        seen.append(path)
        if path == "a":
            del file["a"], file["b"]

    file.visititems(prune)
    assert seen == ["a", "c", "c/x"]
