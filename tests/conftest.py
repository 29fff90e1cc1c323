"""Fixtures for all tests, and the check that none of them leaks an identifier."""

import gc
import os
import sysconfig

import pytest
from hypothesis import HealthCheck, settings

import h5bind
from h5bind._low import h5f

collect_ignore = ["mpi"]  # `make test-mpi` runs those, on a parallel build
if sysconfig.get_config_var("Py_GIL_DISABLED"):  # DuckDB and Polars have no wheels for that
    collect_ignore += ["tools/frames/test_stored_frames.py", "tools/frames/test_table_views.py"]

# Many tests start a Python, where OpenBLAS's idle threads would double the cost of `import numpy`.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile(
    "h5bind",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("h5bind")

_KINDS = {
    "files": h5f.OBJ_FILE,
    "groups": h5f.OBJ_GROUP,
    "datasets": h5f.OBJ_DATASET,
    "attributes": h5f.OBJ_ATTR,
}
_FAILED = pytest.StashKey[bool]()


def _open_identifiers():
    return {kind: h5f.get_obj_count(h5f.OBJ_ALL, types) for kind, types in _KINDS.items()}


def _opened_since(before):
    now = _open_identifiers()
    return {kind: now[kind] - before[kind] for kind in now if now[kind] > before[kind]}


def _freeze_survivors():
    """Spare later collections the walk through all modules, test cases and reports."""
    gc.collect()
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    gc.disable()  # nearly all that is made here stays
    try:
        return (yield)
    finally:
        _freeze_survivors()
        gc.enable()


@pytest.fixture(autouse=True, scope="module")
def _without_the_objects_of_earlier_modules():
    _freeze_survivors()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    if call.excinfo is not None:
        item.stash[_FAILED] = True
    return (yield)


@pytest.fixture(autouse=True)
def _no_leaked_identifiers(request):
    before = _open_identifiers()
    yield
    # The traceback of a failed or skipped test keeps its objects alive.
    if _opened_since(before) and not request.node.stash.get(_FAILED, False):
        gc.collect()
        leaked = _opened_since(before)
        assert not leaked, f"the test left identifiers open: {leaked}"


@pytest.fixture
def path(tmp_path):
    """The path of a file that does not exist yet."""
    return tmp_path / "test.h5"


@pytest.fixture
def file(path):
    """A new, writable file at `path`."""
    with h5bind.File(path, "w") as opened:
        yield opened
