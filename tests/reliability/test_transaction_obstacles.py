"""What the system or the environment does to rule a transaction out is found before any change."""

import json
import os
import shutil
import subprocess
import tempfile
import textwrap
from pathlib import Path

import h5py
import pytest
from support.compiling import shared_library
from support.processes import python

import h5bind

NOBODY = 65534

# It tries a transaction by argument and then by the variable, and reports on each.
TRIAL = """
import json, os, sys, warnings
{before_import}
import h5bind, encodings.ascii
path, mode = sys.argv[1:]
{before}
def content():
    return open(path, "rb").read() if os.path.exists(path) else None
refusal, was = None, content()
try:
    h5bind.File(path, mode, transactional=True, **{options}).close()
except ValueError as error:
    refusal = str(error)
    assert content() == was
os.environ["H5BIND_TRANSACTIONAL"] = "1"
with warnings.catch_warnings(record=True) as caught:
    with h5bind.File(path, mode, **{options}) as file:
        file["new"] = 1
        print(json.dumps([refusal, [str(it.message) for it in caught], file.transactional]))
"""
AS_ANOTHER_USER = f"if os.getuid() == 0: os.setgid({NOBODY}), os.setuid({NOBODY})"

needs_root = pytest.mark.skipif(os.getuid() != 0, reason="it takes two users")


def outcome(path, mode, before="", before_import="", options=None, **environment):
    code = TRIAL.format(before=before, before_import=before_import, options=options or {})
    done = python(code, path, mode, **environment)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def assert_falls_back(path, mode, cause, *arguments, **environment):
    kept = ["old"] if path.exists() and mode in ("a", "r+") else []
    others = set(path.parent.iterdir()) - {path}
    refusal, warnings, is_transactional = outcome(path, mode, *arguments, **environment)
    assert cause in refusal and path.name in refusal
    assert len(warnings) == 1 and warnings[0].startswith(refusal) and not is_transactional
    with h5py.File(path) as file:
        assert list(file) == ["new", *kept]
    assert set(path.parent.iterdir()) == {path, *others}


def assert_has_one(*arguments, **environment):
    assert outcome(*arguments, **environment) == [None, [], True]


@pytest.fixture
def old():
    """A file that anyone may write, in a folder that anyone can reach."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        path = Path(folder, "test.h5")
        with h5bind.File(path, "w") as file:
            file["old"] = 1
        path.chmod(0o666)
        yield path


# ---- libhdf5's variables ----

needs_driver_variable = pytest.mark.skipif(
    h5bind.version.hdf5_version_tuple < (1, 14), reason="this libhdf5 ignores HDF5_DRIVER"
)


@needs_driver_variable
@pytest.mark.parametrize("driver", ["stdio", "core"])
@pytest.mark.parametrize("mode", ["w", "a"])
def test_another_default_driver(old, mode, driver):
    assert_falls_back(old, mode, "HDF5_DRIVER", "del os.environ['HDF5_DRIVER']", HDF5_DRIVER=driver)


@needs_driver_variable
def test_the_default_driver_can_be_overruled_and_empties_no_locked_file(old):
    assert_has_one(old, "w", HDF5_DRIVER="sec2")
    assert_has_one(old, "w", options={"driver": "sec2"}, HDF5_DRIVER="stdio")
    with h5bind.File(old):
        before = old.read_bytes()
        done = python("import sys, h5bind; h5bind.File(sys.argv[1], 'w')", old, HDF5_DRIVER="stdio")
        assert "BlockingIOError" in done.stderr and old.read_bytes() == before


@pytest.mark.parametrize("mode", ["w", "a"])
def test_the_locking_variable_counts_as_libhdf5_read_it(old, mode):
    later = "h5bind.is_hdf5(path); os.environ['HDF5_USE_FILE_LOCKING'] = {!r}".format
    assert_falls_back(old, mode, "file lock", later("TRUE"), HDF5_USE_FILE_LOCKING="FALSE")
    assert_has_one(old, "w", later("FALSE"), HDF5_USE_FILE_LOCKING="BEST_EFFORT")
    assert_has_one(old, "w", later(""), options={"locking": False}, HDF5_USE_FILE_LOCKING="TRUE")


# ---- File systems ----


@pytest.fixture(scope="module")
def without_flock(tmp_path_factory):
    """A library to preload, whose `flock` is that of Lustre without the option for it."""
    library = tmp_path_factory.mktemp("preload") / "no_flock.so"
    source = "#include <errno.h>\nint flock(int file, int how) { errno = ENOSYS; return -1; }"
    return shared_library(source, library)


@pytest.mark.parametrize(
    ("mode", "exists"), [("w", True), ("a", True), ("w", False), ("a", False), ("x", False)]
)
def test_a_file_system_without_locks(old, without_flock, mode, exists):
    path = old if exists else old.with_name("other.h5")
    cause = "which its file system refuses"
    assert_falls_back(
        path, mode, cause, options={"locking": "best-effort"}, LD_PRELOAD=without_flock
    )


def test_a_file_that_is_a_mount_point(old):
    if not shutil.which("unshare") or subprocess.run(["unshare", "-m", "true"]).returncode:
        pytest.skip("this process may not have mounts of its own")
    before_import = """
        if "IS_APART" not in os.environ:
            os.environ["IS_APART"] = "1"
            script = 'mount --bind "$0" "$0" && exec "$@"'
            os.execvp("unshare", ["unshare", "-m", "sh", "-c", script, sys.argv[1], *sys.orig_argv])
    """
    before_import = textwrap.dedent(before_import)
    assert_has_one(old, "a", "", before_import)
    assert_falls_back(old, "w", "mount point", "", before_import)


# ---- Permissions ----


@pytest.mark.parametrize(
    ("permissions", "mode", "exists", "cause"),
    [
        (0o555, "w", True, "not writable"),
        (0o555, "a", True, "not writable"),
        (0o333, "a", True, "not readable"),
        (0o333, "w", False, "not readable"),
        (0o333, "x", False, "not readable"),
    ],
)
def test_a_folder_without_all_permissions(old, permissions, mode, exists, cause):
    path = old if exists else old.with_name("other.h5")
    before = (
        f"import atexit; folder = os.path.dirname(path); os.chmod(folder, {permissions})\n"
        f"if os.getuid(): atexit.register(os.chmod, folder, 0o777)\n{AS_ANOTHER_USER}"
    )
    assert_falls_back(path, mode, cause, before)


@needs_root
def test_the_effective_user_counts(old):
    old.parent.chmod(0o755)
    assert_falls_back(old, "w", "not writable", f"os.seteuid({NOBODY})")


@needs_root
def test_a_folder_that_only_a_relative_path_reaches(old):
    inner = old.parent / "inner"
    inner.mkdir()
    inner.chmod(0o777)
    old.parent.chmod(0o700)
    before = f"os.chdir({str(inner)!r}); path = 'new.h5'\n{AS_ANOTHER_USER}"
    assert_falls_back(inner / "new.h5", "w", "out of reach", before)


@needs_root
def test_in_a_sticky_folder_only_replacing_another_users_file_is_ruled_out(old):
    old.parent.chmod(0o1777)
    assert_has_one(old, "a", AS_ANOTHER_USER)
    assert_falls_back(old, "w", "sticky bit", AS_ANOTHER_USER)
    assert_has_one(old.with_name("own.h5"), "w", AS_ANOTHER_USER)
    os.chown(old.parent, NOBODY, NOBODY)
    assert_has_one(old.with_name("own.h5"), "w")  # root may


@needs_root
def test_another_users_journal_in_a_sticky_folder(old):
    old.parent.chmod(0o1777)
    Path(f"{old}.h5bind-journal").touch()
    refusal, warnings, _ = outcome(old, "a", AS_ANOTHER_USER)
    assert "cannot be removed" in refusal and len(warnings) == 1


@pytest.mark.parametrize("mode", ["w", "a"])
def test_a_folder_in_the_place_of_the_journal(old, mode):
    Path(f"{old}.h5bind-journal").mkdir()
    assert_falls_back(old, mode, "cannot be removed")


def test_a_file_that_will_not_open_in_any_case_says_why(old):
    code = f"""
        import os, sys, h5bind
        {AS_ANOTHER_USER}
        h5bind.File(sys.argv[1], "w", transactional=True)
    """
    old.parent.chmod(0o555)
    for path, error in [("new.h5", "PermissionError"), ("no/new.h5", "FileNotFoundError")]:
        assert python(code, old.parent / path).stderr.splitlines()[-1].startswith(error)
