"""Transactions and recovery, as a program sees them. test_fault_injection.py has the crashes."""

import errno
import io
import os
import re
import shutil
import signal
import stat
import struct
import time
import warnings
from pathlib import Path

import h5py
import numpy as np
import pytest
from support.command import error_of, h5bind_command
from support.processes import python
from support.strategies import ENGINE_CODEC

import h5bind
from h5bind._core.storage.driver import checksum

VALUES = np.arange(20_000.0)
LARGE = 5 << 20  # of 8 bytes, which is more than a transaction keeps in memory


# The tests of that warning ask for it.
pytestmark = pytest.mark.filterwarnings("ignore::h5bind.RollbackWarning")


def journal_of(path):
    return Path(f"{path}.h5bind-journal")


def names_in(path):
    with h5py.File(path) as file:
        return sorted(file)


@pytest.fixture
def old(path):
    with h5bind.File(path, "w") as file:
        file["old"] = VALUES
    return path


@pytest.mark.parametrize("mode", ["a", "r+", "w"])
def test_an_exception_goes_back_to_the_start(old, mode):
    before = old.read_bytes()
    with pytest.raises(KeyError), h5bind.File(old, mode, transactional=True) as file:
        file.require_dataset("old", VALUES.shape, VALUES.dtype)[...] = 0
        file["new"] = VALUES
        raise KeyError
    assert not file and old.read_bytes() == before and os.listdir(old.parent) == [old.name]


def test_an_exception_goes_back_to_the_last_flush(path):
    with pytest.raises(KeyboardInterrupt), h5bind.File(path, "w", transactional=True) as file:
        file["first"] = 1
        file.flush()
        file["second"] = 2
        raise KeyboardInterrupt
    assert names_in(path) == ["first"]


@pytest.mark.parametrize("mode", ["w", "x", "a"])
def test_a_new_file_without_a_commit_leaves_nothing(path, mode):
    with pytest.raises(KeyError), h5bind.File(path, mode, transactional=True):
        raise KeyError
    assert os.listdir(path.parent) == []


def test_without_a_transaction_an_exception_keeps_the_changes(old):
    with pytest.raises(KeyError), h5bind.File(old, "a") as file:
        assert not file.transactional
        file["new"] = 1
        raise KeyError
    assert names_in(old) == ["new", "old"]


@pytest.mark.parametrize(
    "options",
    [{}, {"libver": "earliest"}, {"userblock_size": 1024}, {"fs_strategy": "page"}],
    ids=str,
)
def test_the_bytes_are_those_of_an_ordinary_file(tmp_path, options):
    def write(name):
        kind = {"transactional": name == "transactional"}
        with h5bind.File(tmp_path / name, "w", **kind, **options) as file:
            file.create_dataset("rows", data=VALUES, maxshape=(None,), compression="gzip")
        with h5bind.File(tmp_path / name, "a", **kind) as file:
            for number in range(5):
                file["rows"].append(VALUES[:3000])
                file.attrs[str(number)] = "text"
                file.flush()

    # libhdf5 stamps a paged file with the second, by a clock that lags by a tick.
    for _ in range(20):
        second = int(time.time() - 0.02)
        write("ordinary")
        write("transactional")
        if int(time.time()) == second:
            break
    assert (tmp_path / "ordinary").read_bytes() == (tmp_path / "transactional").read_bytes()


@pytest.mark.parametrize("storage", [{}, {"chunks": (5000,)}, {"compression": "gzip"}], ids=str)
def test_reads_see_what_is_not_on_disk_yet(path, storage):
    expected = VALUES.copy()
    with h5bind.File(path, "w") as file:
        file.create_dataset("data", data=expected, **storage)
    with h5bind.File(path, "a", transactional=True) as file:
        for key in (np.s_[7], np.s_[3000:19_000], np.s_[::3]):
            dataset = file["data"]
            dataset[key] = expected[key] = -expected[key] - 1
            assert dataset.id.id  # which empties h5bind's cache
            assert np.array_equal(dataset, expected)
            assert [dataset[7] for _ in range(20)] == [expected[7]] * 20
        file.flush()
        assert np.array_equal(dataset, expected)


def test_handles_share_the_transaction(old):
    first = h5bind.File(old, "w", transactional=True)
    first["one"] = 1
    with h5bind.File(old, "a") as second:
        assert second.transactional and list(second) == ["one"]
        second["two"] = 2
    first["three"] = 3
    with pytest.raises(KeyError), h5bind.File(old, "r+"):
        raise KeyError
    with pytest.raises(OSError, match="an exception ended the file's transaction"):
        first["four"] = 4
    with pytest.raises(OSError, match="since its last commit are lost") as loss:
        first.close()
    assert loss.value.errno == errno.ECANCELED and names_in(old) == ["one", "two"]


def test_a_reading_handle_neither_commits_nor_abandons(old):
    with pytest.raises(KeyError), h5bind.File(old, "a", transactional=True) as file:
        file["new"] = 1
        with h5bind.File(old) as reader:
            reader.flush()
        with pytest.raises(IndexError), h5bind.File(old):
            raise IndexError
        file["newer"] = 2
        reader = h5bind.File(old)
        raise KeyError
    reader.close()
    assert names_in(old) == ["old"]


def test_an_externally_linked_file_is_no_part_of_it(old, tmp_path):
    main = tmp_path / "main.h5"
    with pytest.raises(KeyError), h5bind.File(main, "w", transactional=True) as file:
        file["link"] = h5bind.ExternalLink(str(old), "/")
        file["link"]["new"] = 1
        assert not file["link"].file.transactional
        raise KeyError
    assert names_in(old) == ["new", "old"] and not main.exists()


@pytest.mark.parametrize("mode", ["w", "a"])
def test_permissions_and_symbolic_links_are_kept(old, tmp_path, mode, monkeypatch):
    (tmp_path / "elsewhere").mkdir()
    link = tmp_path / "elsewhere" / "link.h5"
    link.symlink_to(old)
    old.chmod(0o640)
    monkeypatch.chdir(link.parent)
    with h5bind.File(link.name, mode, transactional=True) as file:
        monkeypatch.chdir("/")
        file["new"] = VALUES
        assert stat.S_IMODE(journal_of(old).stat().st_mode) == 0o640
    assert link.is_symlink() and stat.S_IMODE(old.stat().st_mode) == 0o640
    assert "new" in names_in(old) and not journal_of(old).exists()


def test_a_new_file_gets_the_usual_permissions(old, tmp_path):
    h5bind.File(tmp_path / "new.h5", "x", transactional=True).close()
    assert (tmp_path / "new.h5").stat().st_mode == old.stat().st_mode


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"driver": "core"}, "'core' driver"),
        ({"driver": "stdio"}, "'stdio' driver"),
        ({"locking": False}, "file lock"),
        ({"fs_strategy": "fsm", "fs_persist": True}, "fs_persist"),
    ],
)
def test_what_it_cannot_serve(old, monkeypatch, options, cause):
    with pytest.raises(ValueError, match=cause):
        h5bind.File(old, "w", transactional=True, **options)
    assert names_in(old) == ["old"]
    monkeypatch.setenv("H5BIND_TRANSACTIONAL", "1")
    with pytest.warns(UserWarning, match=cause) as caught, h5bind.File(old, "w", **options) as file:
        assert not file.transactional
    assert caught[0].filename == __file__ and names_in(old) == []


def test_other_obstacles(path):
    with pytest.raises(ValueError, match="'fileobj' driver"):
        h5bind.File(io.BytesIO(), "w", transactional=True)
    with pytest.raises(ValueError, match="no room for the journal"):
        h5bind.File(path.with_name("n" * 250), "w", transactional=True)
    with (
        h5bind.File(path, "w", fs_strategy="fsm", fs_persist=True),
        pytest.raises(ValueError, match="already has it open without one"),
    ):
        h5bind.File(path, "a", transactional=True)
    before = path.read_bytes()
    with pytest.raises(ValueError, match="created with fs_persist"):
        h5bind.File(path, "a", transactional=True)
    assert path.read_bytes() == before
    with pytest.raises(ValueError, match="SWMR"):
        h5bind.File(path, swmr=True, transactional=True)


def test_swmr_writing(path, monkeypatch):
    with h5bind.File(path, "w", libver="latest", transactional=True) as file:
        with pytest.raises(ValueError, match="SWMR"):
            file.swmr_mode = True
        assert file.transactional and not file.swmr_mode
    monkeypatch.setenv("H5BIND_TRANSACTIONAL", "1")
    with h5bind.File(path, "w", libver="latest") as file:
        rows = file.create_dataset("rows", data=[1], maxshape=(None,))
        with pytest.warns(UserWarning, match="SWMR"):
            file.swmr_mode = True
        rows.append(2)
        rows.flush()
        reader = "import sys, h5py; print(h5py.File(sys.argv[1], swmr=True)['rows'][:])"
        assert python(reader, path).stdout == "[1 2]\n"
        assert not file.transactional and not journal_of(path).exists()


def test_the_variable(old, monkeypatch):
    monkeypatch.setenv("H5BIND_TRANSACTIONAL", "1")
    for mode, argument, expected in [("a", None, True), ("a", False, False), ("r", None, False)]:
        with h5bind.File(old, mode, transactional=argument) as file:
            assert file.transactional == expected
    h5bind.File.in_memory().close()  # with nothing on disk to protect, there is no warning
    monkeypatch.setenv("H5BIND_TRANSACTIONAL", "yes")
    with pytest.raises(ValueError, match="H5BIND_TRANSACTIONAL must be 0 or 1"):
        h5bind.File(old, "a")


def test_a_live_writer_is_left_alone(old):
    with h5bind.File(old, "a", transactional=True) as file:
        file["new"] = VALUES
        before = old.read_bytes(), journal_of(old).read_bytes()
        with pytest.raises(BlockingIOError, match="its writer is alive"):
            h5bind.recover(old, force=True)
        code = """
            import sys, h5bind
            print(list(h5bind.File(sys.argv[1], locking=False)))
            h5bind.File(sys.argv[1], "w")
        """
        other = python(code, old)
        assert other.stdout == "['old']\n" and "BlockingIOError" in other.stderr
        assert before == (old.read_bytes(), journal_of(old).read_bytes())


# ---- A rollback says so ----


def fail_to_change(file):
    with pytest.raises(ValueError, match="exists"):
        file.create_group("old")


def warnings_of_rollback(path, mode, work):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        with pytest.raises(SystemExit), h5bind.File(path, mode, transactional=True) as file:
            work(file)
            raise SystemExit(0)
    return caught


@pytest.mark.parametrize(
    ("mode", "work"),
    [
        ("w", lambda file: None),
        ("a", lambda file: file["old"].__setitem__(0, 1)),
        ("a", lambda file: file.pop("old")),
        ("a", lambda file: (file.flush(), file.attrs.create("a", 1))),
        ("a", lambda file: (file.create_group("g"), h5bind.File(file.filename).flush())),
        ("a", lambda file: h5bind.File(file.filename, "a", transactional=True).create_group("g")),
        (
            "a",
            lambda file: (
                file.create_group("g"),
                h5bind.File(file.filename, "a", transactional=True),
            ),
        ),
    ],
)
def test_a_rollback_that_discards_changes_warns(old, mode, work):
    (warning,) = warnings_of_rollback(old, mode, work)
    assert (warning.category, warning.filename) == (h5bind.RollbackWarning, __file__)
    assert re.search(r"test\.h5.*rolled back, since SystemExit left", str(warning.message))


@pytest.mark.parametrize(
    ("mode", "work"),
    [
        ("a", lambda file: file["old"][...]),
        ("a", fail_to_change),
        ("w", lambda file: (file.create_group("g"), file.flush())),
        ("a", lambda file: (file.create_group("g"), h5bind.File(file.filename, "a").close())),
    ],
)
def test_one_that_discards_nothing_does_not(old, mode, work):
    assert warnings_of_rollback(old, mode, work) == []


def test_a_close_that_fails_warns_of_its_rollback_too(path):
    with h5bind.File(path, "w") as file:
        file.create_dataset("rows", data=VALUES, chunks=(10_000,), compression=ENGINE_CODEC)
    patch(path, path.read_bytes().index(b"TREE"), b"????")  # so that no chunk can be stored
    file = h5bind.File(path, "a", transactional=True)
    file["new"], rows = 1, file["rows"]
    rows[:10_000] = -VALUES[:10_000]
    with pytest.warns(h5bind.RollbackWarning, match="closing it failed"), pytest.raises(OSError):
        file.close()
    assert names_in(path) == ["rows"]


def test_a_draft_that_is_thrown_away_needs_no_warning(old, monkeypatch):
    monkeypatch.setenv("H5BIND_TRANSACTIONAL", "1")
    with warnings.catch_warnings(action="error"), pytest.raises(TypeError):
        h5bind.save(old, {"fine": 1, "odd": object()})
    assert names_in(old) == ["old"]


def test_as_an_error_the_warning_comes_after_the_rollback(old):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        with pytest.raises(h5bind.RollbackWarning) as raised:
            with h5bind.File(old, "w", transactional=True) as file:
                raise KeyError
    assert isinstance(raised.value.__context__, KeyError) and not file and names_in(old) == ["old"]


@pytest.mark.parametrize(
    ("ending", "is_kept"),
    [
        ("with file: sys.exit(0)", False),
        ("def job():\n    with file: yield\nunfinished = job(); next(unfinished)", False),
        ("del file", True),
        ("sys.exit(0)", True),
    ],
)
def test_a_program_that_ends_either_commits_or_warns(path, ending, is_kept):
    code = f"import sys, h5bind\nfile = h5bind.File(sys.argv[1], 'w')\nfile['new'] = 1\n{ending}"
    done = python(code, path, H5BIND_TRANSACTIONAL="1")
    assert done.returncode == 0 and path.exists() == is_kept
    assert done.stderr == "" if is_kept else "RollbackWarning" in done.stderr


def test_a_forked_child_rolls_nothing_back(path):
    code = """
        import os, sys, h5bind
        with h5bind.File(sys.argv[1], "w", transactional=True) as file:
            file["new"] = 1
            os.wait() if os.fork() else sys.exit(0)
    """
    assert python(code, path).stderr == "" and names_in(path) == ["new"]


# ---- Files that lose their name ----


def assert_cannot_commit(file):
    with pytest.raises(OSError, match="moved or deleted while it was open") as failure, file:
        file["lost"] = 1
    assert failure.value.errno == errno.ESTALE


@pytest.mark.parametrize("successor", [False, True], ids=["ordinary", "transactional"])
@pytest.mark.parametrize("stage", ["opened", "changed", "committed"])
@pytest.mark.parametrize("mode", ["a", "w"])
def test_a_renamed_file_leaves_its_successor_alone(old, tmp_path, mode, stage, successor):
    first = h5bind.File(old, mode, transactional=True)
    if stage != "opened":
        first["first"] = VALUES
    if stage == "committed":
        first.flush()
    moved = old.rename(tmp_path / "moved.h5")
    with h5bind.File(old, "w", transactional=successor) as second:
        second["second"] = VALUES
        assert_cannot_commit(first)
    committed = ["first", "old"] if mode == "a" else ["first"]
    assert names_in(moved) == (committed if stage == "committed" else ["old"])
    assert names_in(old) == ["second"] and sorted(tmp_path.iterdir()) == [moved, old]


def test_a_deleted_new_file_leaves_its_successor_alone(path):
    first = h5bind.File(path, "w", transactional=True)
    path.unlink()
    code = "import sys, h5bind; h5bind.File(sys.argv[1], 'w')['second'] = 2"
    assert python(code, path).returncode == 0
    assert_cannot_commit(first)
    assert names_in(path) == ["second"] and os.listdir(path.parent) == [path.name]


def test_a_deleted_journal_matters_only_within_a_transaction(old):
    file = h5bind.File(old, "a", transactional=True)
    file["first"] = VALUES
    file.flush()
    journal_of(old).unlink()
    file["second"] = VALUES
    file.flush()
    file["third"] = VALUES
    journal_of(old).unlink()
    assert_cannot_commit(file)
    assert names_in(old) == ["first", "old", "second"]


@pytest.mark.parametrize("mode", ["a", "w"])
def test_the_folder_may_be_renamed(old, tmp_path, mode):
    (tmp_path / "before").mkdir()
    path = old.rename(tmp_path / "before" / "test.h5")
    with h5bind.File(path, mode, transactional=True) as file:
        folder = path.parent.rename(tmp_path / "after")
        file["new"] = VALUES
    assert "new" in names_in(folder / path.name) and os.listdir(folder) == [path.name]


# ---- Torn files ----


@pytest.fixture(scope="module")
def tearing(tmp_path_factory):
    """A file, and its bytes before a writer was killed amid overwriting it."""
    path = tmp_path_factory.mktemp("torn") / "torn.h5"
    with h5bind.File(path, "w", libver="latest") as file:
        file["large"] = np.arange(LARGE)
    before = path.read_bytes()
    code = """
        import os, sys, h5bind
        file = h5bind.File(sys.argv[1], "a", transactional=True)
        file["large"][...] = -1
        assert (file["large"][...] == -1).all()
        os.kill(os.getpid(), 9)
    """
    assert python(code, path).returncode == -signal.SIGKILL
    yield path, before
    shutil.rmtree(path.parent)


@pytest.fixture
def torn(tearing, path):
    shutil.copy(tearing[0], path)
    shutil.copy(journal_of(tearing[0]), journal_of(path))
    yield path
    shutil.rmtree(path.parent)


@pytest.mark.parametrize("driver", [None, "core"])
def test_opening_rolls_a_torn_file_back(tearing, torn, driver):
    with pytest.raises(OSError):
        h5py.File(torn)
    with pytest.warns(h5bind.RollbackWarning, match=r"test\.h5"):
        h5bind.File(torn, driver=driver).close()
    assert torn.read_bytes() == tearing[1] and not journal_of(torn).exists()


def test_recover_does_it_by_hand(tearing, torn):
    assert h5bind_command("recover", torn)[:2] == (0, f"{torn}: recovered\n")
    assert torn.read_bytes() == tearing[1] and not journal_of(torn).exists()
    assert h5bind_command("recover", torn)[:2] == (0, f"{torn}: nothing to recover\n")


def patch(path, address, data):
    with open(path, "r+b") as file:
        file.seek(address)
        file.write(data)


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (lambda path: journal_of(path).unlink(), "its journal is missing"),
        (lambda path: patch(journal_of(path), 5_000_001, b"?"), "its journal is damaged"),
        (lambda path: os.truncate(journal_of(path), 5_000_000), "its journal is damaged"),
        (lambda path: patch(journal_of(path), 12, b"\2"), "a later version"),
        (lambda path: patch(path, 16, b"stranger"), "another file or transaction"),
        (lambda path: os.truncate(path, 5_000_000), "cut short"),
    ],
)
def test_a_journal_that_does_not_fit_is_not_applied(torn, harm, cause):
    harm(torn)
    before = torn.read_bytes()
    for attempt in (h5bind.File, lambda path: h5bind.File(path, "a"), h5bind.recover):
        with pytest.raises(OSError, match=rf"test\.h5.*torn.*{cause}"):
            attempt(torn)
    assert torn.read_bytes() == before
    h5bind.File(torn, "w").close()
    assert os.listdir(torn.parent) == [torn.name]


def test_a_file_that_another_program_replaced_is_left_as_it_is(torn):
    with h5py.File(torn, "w") as file:
        file["theirs"] = VALUES
    before = torn.read_bytes()
    with h5bind.File(torn) as file:
        assert list(file) == ["theirs"]
    assert torn.read_bytes() == before and not journal_of(torn).exists()


def test_a_file_that_another_program_added_to_is_left_as_it_is(old):
    code = """
        import os, sys, h5bind, numpy
        file = h5bind.File(sys.argv[1], "a", transactional=True)
        file["lost"] = numpy.arange(100_000)
        os._exit(0)
    """
    python(code, old)
    assert journal_of(old).exists()
    with h5py.File(old, "a") as file:
        file["theirs"] = -VALUES
    with h5bind.File(old) as file:
        assert list(file) == ["old", "theirs"] and np.array_equal(file["theirs"], -VALUES)


def test_a_reader_that_may_not_write_says_so(torn):
    torn.chmod(0o444)
    torn.parent.chmod(0o755)
    code = """
        import os, sys, h5bind, encodings.ascii
        from h5bind._high.opening import diagnosis
        folder = os.open(os.path.dirname(sys.argv[1]), os.O_RDONLY)
        os.fchdir(folder)
        if os.getuid() == 0:
            os.setuid(65534)
        h5bind.File(os.path.basename(sys.argv[1]))
    """
    complaint = python(code, torn).stderr
    assert "PermissionError" in complaint and "left it torn" in complaint


def test_the_journal_has_the_documented_format(tearing):
    path, before = tearing
    journal, mark = journal_of(path).read_bytes(), path.read_bytes()[8:24]
    fields = struct.unpack_from("<12sIQQQ160sI", journal)
    nonce = int.from_bytes(mark[8:], "little")
    header = (b"h5bind jrnl\n", 1, nonce, len(before), 0, before[:160], checksum(journal[:200]))
    assert fields == header and mark[0] == 0xFF
    at, end = 204, int.from_bytes(mark[1:8], "little")
    while at < end:
        _, size, address = struct.unpack_from("<IIQ", journal, at)
        assert journal[at + 16 : at + 16 + size] == before[address : address + size]
        at += 16 + size
    assert at == end > 30 << 20


def lookup3(data, seed):
    """Jenkins's hashlittle, so that the format does not follow a change in the driver's."""
    mask = 0xFFFFFFFF

    def rotated(word, bits):
        return (word << bits | word >> 32 - bits) & mask

    a = b = c = 0xDEADBEEF + len(data) + seed
    for at in range(0, len(data), 12):
        x, y, z = struct.unpack("<III", data[at : at + 12].ljust(12, b"\0"))
        a, b, c = (a + x) & mask, (b + y) & mask, (c + z) & mask
        if at + 12 < len(data):
            for bits in (4, 6, 8, 16, 19, 4):
                a, b, c = b, (c + b) & mask, ((a - c) & mask) ^ rotated(c, bits)
    for bits in (14, 11, 25, 16, 4, 14, 24):
        a, b, c = b, ((c ^ b) - rotated(b, bits)) & mask, a
    return b


@pytest.mark.parametrize("userblock", [0, 512])
def test_a_journal_written_as_documented_is_applied(path, userblock):
    assert lookup3(b"Four score and seven years ago", 1) == 0xCD628161  # from Jenkins's own test
    with h5py.File(path, "w", userblock_size=userblock) as file:
        file["old"] = VALUES
    before, nonce = path.read_bytes(), 0x0123456789ABCDEF
    superblock = before[userblock:][:160]
    journal = struct.pack("<12sIQQQ", b"h5bind jrnl\n", 1, nonce, len(before), userblock)
    journal += superblock + struct.pack("<I", lookup3(journal + superblock, 0))
    for address, size in [(len(before) - 1, 1), (0, 4096), (10_001, 777)]:
        record = struct.pack("<IQ", size, address) + before[address:][:size]
        journal += struct.pack("<I", lookup3(record, nonce & 0xFFFFFFFF)) + record
        patch(path, address, b"?" * size)
    mark = b"\xff" + len(journal).to_bytes(7, "little") + nonce.to_bytes(8, "little")
    patch(path, userblock, superblock[:8] + mark)
    patch(path, len(before), b"never committed")
    journal_of(path).write_bytes(journal + b"left over from an earlier transaction")
    assert h5bind.recover(path) and path.read_bytes() == before and not journal_of(path).exists()


# ---- Writers without a transaction ----

KILLED = """
    import os, sys, h5py
    file = h5py.File(sys.argv[1], "w", libver="latest")
    rows = file.create_dataset("rows", data=[1], maxshape=(None,), chunks=(1,))
    file.flush()
    if sys.argv[2] == "swmr":
        file.swmr_mode = True
        rows.resize((2,))
        rows[1] = 2
        rows.flush()
    os._exit(0)
"""


def test_recover_clears_the_flag_of_a_dead_writer(path):
    python(KILLED, path, "plain")
    with pytest.raises(OSError, match=r"h5bind\.recover"):
        h5bind.File(path)
    assert (h5bind.recover(path), h5bind.recover(path)) == (True, False)
    assert names_in(path) == ["rows"]


def test_an_swmr_writer_is_not_known_to_be_dead(path):
    python(KILLED, path, "swmr")
    with pytest.raises(OSError, match="force=True"):
        h5bind.recover(path)
    assert "--force" in error_of(h5bind_command("recover", path))
    assert h5bind_command("recover", "--force", path).status == 0
    with h5py.File(path) as file:
        assert file["rows"][...].tolist() == [1, 2]


def test_recover_refuses_what_is_no_hdf5_file(path):
    with pytest.raises(FileNotFoundError, match=r"test\.h5"):
        h5bind.recover(path)
    with pytest.raises(IsADirectoryError):
        h5bind.recover(path.parent)
    path.write_text("text")
    assert "signature not found" in error_of(h5bind_command("recover", path))
