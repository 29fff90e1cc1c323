"""With default settings, a killed writer's file opens as it was at its last flush."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import h5py
import numpy as np
import pytest
from support.processes import python
from writers import START, VALUES, killed, make_old, paused, undo_file_of

import h5bind

OVERWRITE = """
file = h5bind.File(path, "a")
file["old"][100:] = -1
file["new"] = np.arange(9000)
"""


@pytest.fixture
def old(path):
    return make_old(path)


def recovered(path, mode="r", **options):
    with pytest.warns(h5bind.RollbackWarning, match=rf"{path.name}.*last flush"):
        return h5bind.File(path, mode, **options)


def is_old(file):
    return list(file) == ["old"] and np.array_equal(file["old"], VALUES)


@pytest.mark.parametrize("libver", ["earliest", "latest"])
@pytest.mark.parametrize(
    ("mode", "options"),
    [("r", {}), ("a", {}), ("r", {"driver": "core"}), ("r", {"locking": False})],
)
def test_any_opening_goes_back_to_the_very_bytes(path, libver, mode, options):
    before = make_old(path, libver=libver).read_bytes()
    killed(OVERWRITE, path)
    assert path.read_bytes() != before
    with recovered(path, mode, **options) as file:
        assert is_old(file)
    assert path.read_bytes()[: len(before)] == before and os.listdir(path.parent) == [path.name]
    h5bind.File(path, "a").close()  # a reader cuts nothing off
    assert path.read_bytes() == before


def test_recover_does_it_by_hand(old):
    killed(OVERWRITE, old)
    assert h5bind.recover(old) and not h5bind.recover(old)
    with h5py.File(old) as file:
        assert is_old(file)


@pytest.mark.filterwarnings("error")
def test_a_warning_that_is_an_error_leaves_the_file_closed(old):
    killed(OVERWRITE, old)
    with pytest.raises(h5bind.RollbackWarning):
        h5bind.File(old)
    with h5py.File(old, "r+") as file:
        assert is_old(file)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("by_save", [False, True])
def test_replacing_the_file_is_no_loss(old, by_save):
    killed(OVERWRITE, old)
    h5bind.save(old, {"x": VALUES}) if by_save else h5bind.File(old, "w").close()
    assert os.listdir(old.parent) == [old.name]


@pytest.mark.parametrize("options", ["", "libver='latest'", "userblock_size=1024"])
def test_a_new_file_that_was_never_flushed_is_empty(old, options):
    killed(f"file = h5bind.File(path, 'w', {options}); file['x'] = np.arange(9000)", old)
    with recovered(old) as file:
        assert len(file) == 0
    with h5py.File(old, "r+") as file:
        assert len(file) == 0 and file.userblock_size == 1024 * ("userblock" in options)


@pytest.mark.parametrize(
    "flush",
    [
        "file.flush()",
        "rows.flush()",
        "rows.id.flush()",
        "h5bind.h5f.flush(rows.id)",
        "h5bind.File(path, 'r+').close()",
        "h5bind.File(path, 'r+').id.close()",
        "h5bind.File(path, 'r+')",
        "h5bind.File(path, 'r').close()",
        "h5bind.File(path, 'r').flush()",
        "file['old'].mmap('r+')",
    ],
)
def test_what_counts_as_a_flush(old, flush):
    code = f"""
        file = h5bind.File(path, "a")
        rows = file.create_dataset("rows", data=np.arange(1000), compression="gzip")
        file["old"][0] = 7
        {flush}
        file["old"][...] = -1
    """
    killed(code, old)
    with recovered(old) as file:
        assert np.array_equal(file["rows"], np.arange(1000))
        assert np.array_equal(file["old"], [7, *VALUES[1:]])


@pytest.mark.parametrize("engine", "01")
@pytest.mark.parametrize("source", ["None", "h5bind.File(source, 'a')"], ids=["closed", "open"])
@pytest.mark.parametrize("write", ["all = file['all']; all[...] = -1", "file['all'][...] = -1"])
@pytest.mark.parametrize("end", ["flush", "close"])
def test_a_flush_keeps_what_went_through_a_virtual_dataset(
    old, tmp_path, engine, source, write, end
):
    with h5py.File(tmp_path / "virtual.h5", "w") as file:
        layout = h5py.VirtualLayout(VALUES.shape, VALUES.dtype)
        layout[:] = h5py.VirtualSource(old, "old", VALUES.shape)
        file.create_virtual_dataset("all", layout)
    code = f"source = {str(old)!r}; source = {source}; file = h5bind.File(path, 'a')\n"
    code += f"{write}; file.{end}()"
    killed(code, tmp_path / "virtual.h5", H5BIND_ENGINE=engine)
    with h5bind.File(old) as file:
        assert (file["old"][...] == -1).all()


def test_a_linked_file_goes_back_too(old, tmp_path):
    with h5py.File(tmp_path / "links.h5", "w") as file:
        file["link"] = h5py.ExternalLink(old, "old")
    killed("d = h5bind.File(path, 'a')['link']; d[...] = -1", tmp_path / "links.h5")
    with (
        pytest.warns(h5bind.RollbackWarning, match=old.name),
        h5bind.File(tmp_path / "links.h5") as file,
    ):
        assert np.array_equal(file["link"], VALUES)


@pytest.mark.parametrize("end", ["flush", "close"])
def test_a_flush_keeps_what_went_through_a_link(old, tmp_path, end):
    with h5py.File(tmp_path / "links.h5", "w") as file:
        file["link"] = h5py.ExternalLink(old, "old")
    code = f"file = h5bind.File(path, 'a'); d = file['link']; d[...] = -1; file.{end}()"
    killed(code, tmp_path / "links.h5")
    with h5bind.File(old) as file:
        assert (file["old"][...] == -1).all()


def test_a_map_that_the_program_makes_itself_stops_no_recovery(old):
    code = OVERWRITE + "np.memmap(path, 'i8', 'r+', file['old'].id.get_offset(), 200)[100:] = -2"
    killed(code, old)
    with recovered(old) as file:
        assert is_old(file)


def test_values_written_through_a_map_stay(old):
    code = """
        file = h5bind.File(path, "a")
        mapped = file["old"].mmap("r+")
        file["old"][10:20] = -1
        mapped[15:30] = -2
        file["new"] = np.arange(9000)
    """
    killed(code, old)
    with recovered(old) as file:
        assert list(file) == ["old"]
        assert np.array_equal(file["old"][:31], [*range(20), *[-2] * 10, 30])


def test_the_undo_file_lies_beside_the_file_not_a_link(old, tmp_path):
    (link := tmp_path / "link.h5").symlink_to(old)
    killed(OVERWRITE, link)
    with recovered(old) as file:
        assert is_old(file)


# ---- Other programs ----


def told_that_it_does_not_fit(path):
    return pytest.warns(UserWarning, match=rf"{path.name}.*no longer matches the undo file")


def add(path):
    with h5py.File(path, "a") as file:
        file["theirs"] = [1]


def change_in_place(path):
    with h5py.File(path, "a") as file:
        file["old"][0] = 5


def replace(path):
    make_old(path.with_name("other.h5")).replace(path)


def patch(path):
    with open(path, "r+b") as file:
        file.seek(100_000)
        file.write(b"another program's")


@pytest.mark.parametrize("change", [add, change_in_place, replace, make_old, patch])
def test_it_is_not_applied_to_a_file_that_another_program_changed(old, change):
    killed(OVERWRITE, old)
    change(old)
    before = old.read_bytes()
    with told_that_it_does_not_fit(old):
        h5bind.File(old).close()
    assert old.read_bytes() == before and not undo_file_of(old).exists()


@pytest.mark.parametrize(
    "recover",
    [
        h5bind.recover,
        lambda path: h5bind.File(path, "a").close(),
        lambda path: h5bind.File(path, driver="core").close(),
    ],
    ids=["by hand", "writer", "core"],
)
def test_any_recovery_tells_of_an_undo_file_that_does_not_fit(old, recover):
    killed(OVERWRITE, old)
    add(old)
    with told_that_it_does_not_fit(old) as heard:
        recover(old)
    assert [each.category for each in heard] == [UserWarning]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("code", "change", "mode"),
    [
        (OVERWRITE, add, "w"),
        (OVERWRITE, lambda path: path.write_bytes(b""), "a"),
        ("file = h5bind.File(path, 'a')", add, "r"),
    ],
    ids=["replaced", "emptied", "nothing overwritten"],
)
def test_an_undo_file_that_is_of_no_use_goes_quietly(old, code, change, mode):
    killed(code, old)
    change(old)
    h5bind.File(old, mode).close()
    assert not undo_file_of(old).exists()


def test_values_that_were_written_twice_still_tell_a_restored_copy(old):
    code = """
        import shutil
        file = h5bind.File(path, "a")
        shutil.copy(path, path + ".copy")
        for value in range(3):
            file["old"][...] = value
            if value == 0:
                file.flush()
    """
    killed(code, old)
    shutil.move(f"{old}.copy", old)
    with told_that_it_does_not_fit(old), h5bind.File(old) as file:
        assert is_old(file)


@pytest.mark.filterwarnings("ignore::h5bind.RollbackWarning")
def test_a_reader_spares_an_unlocked_h5py_writer_that_has_come_since(old):
    killed("file = h5bind.File(path, 'a')", old)
    code = "import h5py; file = h5py.File(path, 'a', locking=False); file['new'] = np.arange(50000)"
    with paused(code, old):
        h5bind.File(old).close()
    with h5py.File(old) as file:
        assert np.array_equal(file["new"], VALUES)


@pytest.mark.parametrize("locking", [True, False])
def test_a_live_writer_is_left_alone(old, locking):
    with paused(OVERWRITE.replace('"a"', f'"a", locking={locking}'), old):
        before = old.read_bytes()
        h5bind.File(old, locking=False).close()
        with pytest.raises(BlockingIOError, match="alive"):
            h5bind.recover(old, force=True)
        assert old.read_bytes() == before and undo_file_of(old).exists()
    with h5py.File(old) as file:
        assert list(file) == ["new", "old"] and not undo_file_of(old).exists()


def test_a_copy_of_a_live_writers_folder_goes_back(old, tmp_path_factory):
    with paused(OVERWRITE, old):
        folder = shutil.copytree(old.parent, tmp_path_factory.mktemp("backup") / "copy")
        with recovered(folder / old.name) as file:
            assert is_old(file)


def test_a_forked_child_does_not_keep_a_dead_writer_alive(old):
    reading, writing = os.pipe()
    code = f"{OVERWRITE}\nif not os.fork(): print(flush=True); os.read(0, 1)\nos._exit(0)"
    with subprocess.Popen(
        [sys.executable, "-c", START + code, old], stdin=reading, stdout=subprocess.PIPE
    ) as writer:
        writer.stdout.readline(), writer.wait()
        with recovered(old) as file:
            assert is_old(file)
        os.close(reading), os.close(writing)


@pytest.mark.parametrize("reader", [h5py, h5bind])
def test_an_unlocked_reader_sees_each_flush(old, reader):
    code = """
file = h5bind.File(path, "a")
for number in range(30):
    file.append("rows", np.full((1, 4), number))
    file.flush()
    print(flush=True), input()
"""
    with subprocess.Popen(
        [sys.executable, "-c", START + code, old], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as writer:
        for number in range(30):
            writer.stdout.readline()
            with reader.File(old, locking=False) as file:
                assert file["rows"][:, 0].tolist() == list(range(number + 1))
            os.write(writer.stdin.fileno(), b"\n")
    assert writer.returncode == 0


AS_A_STRANGER = """
import os, sys, warnings, h5bind, numpy as np, encodings.ascii
from h5bind._high.opening import diagnosis
os.chdir(os.path.dirname(sys.argv[1]))
path = os.path.basename(sys.argv[1])
if os.getuid() == 0:
    os.setuid(65534)
"""


@pytest.fixture
def public():
    """A folder that any user can reach."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


@pytest.mark.parametrize("libver", ["earliest", "latest"])
def test_a_reader_that_may_not_write_sees_the_last_flush(public, libver):
    path = make_old(public / "test.h5", libver=libver)
    killed(OVERWRITE, path)
    path.chmod(0o444)
    before = path.read_bytes()
    code = "file = h5bind.File(path); print(list(file), file['old'][...].sum())"
    done = python(AS_A_STRANGER + code, path)
    assert done.stdout == f"['old'] {VALUES.sum()}\n" and "RollbackWarning" in done.stderr
    assert path.read_bytes() == before and undo_file_of(path).exists()


# ---- Where there is none ----


def test_a_folder_that_takes_no_undo_file(public):
    path = make_old(public / "test.h5")
    path.chmod(0o666), public.chmod(0o555)
    code = OVERWRITE + "print(os.listdir()); file.close()"
    assert python(AS_A_STRANGER + code, path).stdout == "['test.h5']\n"
    with h5py.File(path) as file:
        assert list(file) == ["new", "old"]


def test_a_name_that_leaves_no_room(tmp_path):
    with h5bind.File(path := tmp_path / ("n" * 255), "w") as file:
        file["old"] = VALUES
    with h5py.File(path) as file:
        assert is_old(file)


def test_an_undo_file_that_cannot_grow_stops_nothing(old):
    code = f"""
import resource, signal
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, ({old.stat().st_size},) * 2)
with h5bind.File(path, "a") as file:
    for start in range(0, {len(VALUES)}, 100):
        file["old"][start : start + 100] = -1
    print(os.path.exists(path + ".h5bind-undo"))
    file.flush()
    file["old"][0] = -2
    print(os.path.exists(path + ".h5bind-undo"))
"""
    assert python(START + code, old).stdout == "False\nTrue\n"
    with h5py.File(old) as file:
        assert file["old"][...].sum() == -len(VALUES) - 1


def test_the_variable(old, monkeypatch):
    monkeypatch.setenv("H5BIND_UNDO", "0")
    with h5bind.File(old, "a"):
        assert not undo_file_of(old).exists()
    monkeypatch.setenv("H5BIND_UNDO", "off")
    with pytest.raises(ValueError, match="H5BIND_UNDO must be 0 or 1"):
        h5bind.File(old, "w")
    with h5bind.File(old) as file:
        assert is_old(file)


def test_swmr_ends_it(path):
    with h5bind.File(path, "w", libver="latest") as file:
        assert undo_file_of(path).exists()
        file.swmr_mode = True
        assert not undo_file_of(path).exists()


@pytest.mark.parametrize("moved", ["file", "folder"])
def test_nothing_is_left_after_a_renaming(tmp_path, moved):
    (folder := tmp_path / "folder").mkdir()
    with h5bind.File(folder / "test.h5", "w") as file:
        {"file": folder / "test.h5", "folder": folder}[moved].rename(tmp_path / "moved")
        file["old"] = VALUES
    assert not list(tmp_path.rglob("*undo"))


# ---- Bounds ----


def test_many_files_take_few_more_descriptors_and_follow_their_folder(tmp_path):
    code = """
import resource
resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
os.mkdir(first := path + "/first")
files = [h5bind.File(f"{first}/{number}.h5", "w") for number in range(230)]
os.rename(first, path + "/second")
for file in files:
    file["x"] = np.arange(1000)
    file.flush()
    file["x"][...] = -1
"""
    killed(code, tmp_path)
    for number in (0, 229):
        with recovered(tmp_path / "second" / f"{number}.h5") as file:
            assert np.array_equal(file["x"], np.arange(1000))


def test_scattered_and_repeated_overwrites_are_bounded(path):
    with h5py.File(path, "w") as file:
        file["table"] = table = np.arange(2_000_000, dtype="i4").reshape(-1, 20)
    code = """
        table = (file := h5bind.File(path, "a"))["table"]
        for row in range(0, len(table), 2):
            table[row] = -1
        for value in range(20):
            table[...] = value
    """
    killed(code, path)
    assert undo_file_of(path).stat().st_size < 2 * path.stat().st_size
    with recovered(path) as file:
        assert np.array_equal(file["table"], table)


def test_the_bytes_are_those_of_a_file_without_one(tmp_path, monkeypatch):
    def write(setting):
        monkeypatch.setenv("H5BIND_UNDO", setting)
        with h5bind.File(tmp_path / setting, "w") as file:
            file["old"] = VALUES
            file.flush()
            file["old"][5] = 1
            file.attrs["note"] = "text"
        return (tmp_path / setting).read_bytes()

    assert write("0") == write("1")
