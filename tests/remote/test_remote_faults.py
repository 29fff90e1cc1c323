"""A server that fails or lies gives a clear error, and never wrong bytes."""

import errno
import io
import os
import socket
import traceback

import fsspec
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support.processes import python

import h5bind
from h5bind._core.fetching import urls

VALUES = np.random.default_rng(0).integers(0, 1 << 30, (200, 2000), dtype="i4")


@pytest.fixture(autouse=True)
def _written(path):
    write(path, VALUES)


def write(path, values):
    with h5bind.File(path, "w") as file:
        file["plain"] = values
        file.create_dataset("chunked", data=values, chunks=(1, 2000), fletcher32=True)
        file["plain"].attrs.update({f"a{i}": np.arange(200) + i for i in range(6)})
        file["text"] = [f"{value} " * 9 for value in values[:3].flat]


@pytest.mark.parametrize(
    ("status", "kind"),
    [(404, FileNotFoundError), (401, PermissionError), (403, PermissionError), (400, OSError)],
)
def test_a_refusal_is_not_tried_again(url, server, status, kind):
    server.fault = lambda request: status
    with pytest.raises(kind, match=f"Unable to open file '{url}' .*answered {status}") as caught:
        h5bind.File(url)
    assert type(caught.value) is kind and len(server.log) == 1


@pytest.mark.parametrize("fault", [429, 500, 503, 408, "cut", "short", "drop", "hang"])
def test_a_passing_fault_is_tried_again(url, server, fault, monkeypatch):
    monkeypatch.setattr("h5bind._core.fetching.transports._SILENCE", 0.2 if fault == "hang" else 30)
    server.fail(fault, fault)
    with h5bind.File(url) as file:
        dataset = file["chunked"]
        server.fail(fault, None, fault, fault)
        assert_array_equal(dataset[:], VALUES)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [(429, "429 Too Many"), (502, "502"), ("cut", "Payload"), ("short", "bytes in place of")],
)
def test_a_lasting_fault_raises_and_leaves_the_file_usable(url, server, fault, cause):
    with h5bind.File(url) as file:
        dataset = file["plain"]
        server.log.clear()
        server.fault = lambda request: fault
        with pytest.raises(OSError, match=f"Unable to read file '{url}' .*{cause}.* 5 tries"):
            dataset[150]
        assert len(server.log) == 5
        server.fail()
        assert_array_equal(dataset[150], VALUES[150])


def test_silence_is_a_timeout(url, server, monkeypatch):
    monkeypatch.setattr("h5bind._core.fetching.transports._SILENCE", 0.05)
    server.fault = lambda request: "hang"
    with pytest.raises(TimeoutError, match=url):
        h5bind.File(url)


def test_nobody_listens():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        listener.shutdown(socket.SHUT_RDWR)  # the port stays ours, and refuses
        with pytest.raises(OSError, match="Cannot connect") as caught:
            h5bind.File(f"http://127.0.0.1:{port}/a.h5")
    assert type(caught.value) is OSError


@pytest.mark.parametrize("libver", ["earliest", "latest"])
def test_a_failure_at_any_request_spoils_no_later_read(path, url, server, libver):
    """libhdf5 must keep no half of a header, and must not take a failure for a missing name."""
    h5py = pytest.importorskip("h5py")
    bounds = ("earliest" if libver == "earliest" else "v110", "v110")
    with h5py.File(path, "w", libver=bounds) as file:
        file["padding"] = VALUES
        group = file.create_group("g")
        group.create_dataset("x", data=VALUES[:100], chunks=(1, 2000), maxshape=(None, 2000))
        for i in range(10):
            group[f"between{i}"] = VALUES[:20]
            group["x"].attrs[f"a{i}"] = np.arange(300) + i
            file.flush()

    def look(file):
        assert "g/between9" in file and len(file.get("g")) == 11
        dataset = file["g"].get("x")
        assert [value[0] for value in dataset.attrs.values()] == list(range(10))
        assert_array_equal(dataset[::7], VALUES[:100:7])

    with h5bind.File(url) as file:
        server.log.clear()
        look(file)
    failures = 0
    for number in range(len(server.log)):
        with h5bind.File(url) as file:
            server.fail(*[None] * number, 403)
            try:
                look(file)
            except PermissionError:
                failures += 1
            server.fail()
            look(file)
    assert failures > 5


@pytest.mark.parametrize("validator", ["ETag", "Last-Modified"])
@pytest.mark.parametrize("name", ["plain", "chunked", "text"])
def test_a_file_that_changes(path, url, server, validator, name):
    server.validator = validator
    with h5bind.File(url) as file:
        dataset = file[name]
        write(path, VALUES[::-1] if name == "text" else VALUES ^ 1)
        os.utime(path, (1e9, 1e9))
        with pytest.raises(OSError, match=f"'{url}' .it has changed since it was opened") as caught:
            dataset[:]
    assert caught.value.errno == errno.ESTALE


@pytest.mark.parametrize("rows", [1, 300])
def test_without_a_validator_another_length_shows_a_change(path, url, server, rows):
    server.validator = None
    with h5bind.File(url) as file:
        dataset = file["plain"]
        write(path, np.resize(VALUES, (rows, 2000)))
        with pytest.raises(OSError, match="has changed"):
            dataset[190]


def test_a_file_that_changes_in_another_file_system(path):
    with h5bind.File(f"file://{path}") as file:
        dataset = file["plain"]
        write(path, VALUES ^ 1)
        with pytest.raises(OSError, match="has changed"):
            dataset[190]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("ignore range", "does not honour Range"),
        ("shift", "sent bytes .* in place of"),
        ((200, {"Content-Type": "text/html"}, b"x" * 200_000), "a web page"),
        ((206, {"Content-Encoding": "gzip"}), "Content-Encoding 'gzip'"),
    ],
)
def test_a_server_that_sends_other_bytes(url, server, fault, cause):
    with h5bind.File(url) as file:
        dataset = file["plain"]
        server.fault = lambda request: fault
        with pytest.raises(OSError, match=cause):
            dataset[100:]
        with pytest.raises(OSError, match=cause):
            h5bind.File(url)


def test_a_file_object_of_one_block_needs_no_ranges(url, server):
    server.fault = lambda request: "ignore range"
    system = fsspec.filesystem("http")
    with system.open(url, block_size=8 << 20) as stream, h5bind.File(stream) as file:
        assert_array_equal(file["chunked"][:], VALUES)
    with system.open(url, block_size=1 << 20) as stream, pytest.raises(OSError, match="Range"):
        h5bind.File(stream)


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("s3://KEY:SEC/RET@bucket/a.h5", "s3://bucket/a.h5"),
        ("ftp://me:SEC?RET@host:21/a.h5", "ftp://host:21/a.h5"),
        ("zip://a.h5::https://me:SECRET@host/b.zip?SECRET", "zip://a.h5::https://host/b.zip"),
        ("https://host:8080/a@b.h5?me@SECRET", "https://host:8080/a@b.h5"),
        ("hf://datasets/a@main/b.h5", "hf://datasets/a@main/b.h5"),
    ],
)
def test_a_password_is_told_from_a_path(name, shown):
    assert urls.shown(name) == shown


def test_a_small_file_needs_no_ranges(path, url, server):
    h5bind.save(path, {"x": np.arange(5)})
    server.fault = lambda request: "ignore range"
    assert h5bind.load(url)["x"].tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "the file is empty"), (b"<html>", "a web page"), (None, "truncated file: it has 5000")],
)
def test_what_is_no_hdf5_file_is_named(path, url, content, cause):
    path.write_bytes(path.read_bytes()[:5000] if content is None else content)
    with pytest.raises(OSError, match=f"'{url}'.*{cause}"):
        h5bind.File(url)


def test_a_redirection_is_followed(url, server):
    server.fault = lambda request: (302, {"Location": url}) if "old" in request.target else None
    with h5bind.File(f"{server.url}/old.h5") as file:
        assert_array_equal(file["plain"][:], VALUES)


@pytest.mark.parametrize("mode", ["r+", "a", "w", "x", "w-"])
def test_writing_is_refused(url, server, mode):
    with pytest.raises(io.UnsupportedOperation, match="a URL can only be read"):
        h5bind.File(url, mode)
    assert not server.log


def test_saving_is_refused(url):
    with pytest.raises(OSError, match="a URL can only be read"):
        h5bind.save(url, {"x": 1})


def test_a_driver_keeps_its_meaning(path, url, server):
    with pytest.raises(FileNotFoundError, match="only without `driver`"):
        h5bind.File(url, driver="sec2")
    for name, driver in [(url, "core"), (path, None)]:
        with pytest.raises(ValueError, match="storage_options are for a URL"):
            h5bind.File(name, driver=driver, storage_options={"anon": True})
    assert not server.log


def test_a_missing_package_is_named(url, monkeypatch):
    with pytest.raises(ValueError, match="no protocol 'htp'"):
        h5bind.File("htp://127.0.0.1/a.h5")
    for hidden, name, advice in [
        ("fsspec", url, "pip install 'h5bind[remote]'"),
        ("aiohttp", url, "pip install 'h5bind[remote]'"),
        ("s3fs", "s3://bucket/a.h5", "pip install s3fs"),
    ]:
        code = f"import sys; sys.modules[{hidden!r}] = None; import h5bind; h5bind.File({name!r})"
        last = python(code).stderr.splitlines()[-1]
        assert last.startswith("ModuleNotFoundError") and advice in last


@pytest.mark.parametrize("fault", [None, 403, 500, "drop", "cut", "ignore range", "loop"])
def test_secrets_are_not_shown(server, path, fault):
    secret = server.url.replace("//", "//me:SECRET@") + f"/{path.name}?signature=SECRET"
    said = []

    def attempt(action):
        try:
            said.append(repr(action()))
        except Exception as error:
            said.extend(traceback.format_exception(error))
            while error := error.__context__:
                said.append(repr(error))

    with h5bind.File(secret) as file, fsspec.open(secret, cache_type="all") as stream:
        assert server.log[0].target.endswith("?signature=SECRET")
        assert "Authorization" in server.log[0].headers
        attempt(lambda: (file, file.filename, file.id.name, file["plain"], file.tree()))
        attempt(lambda: file["missing"])
        with h5bind.File(stream) as other:
            attempt(lambda: (other, other.filename))
        answer = (302, {"Location": secret}) if fault == "loop" else fault
        server.fault = lambda request: answer
        attempt(lambda: file["plain"][150:])
        attempt(lambda: h5bind.File(secret).close())
        attempt(lambda: h5bind.File(secret, "w"))
        attempt(lambda: h5bind.recover(secret))
    with pytest.raises(FileNotFoundError) as caught:
        h5bind.File(secret, driver="sec2")
    said.append(str(caught.value))
    assert server.url in "".join(said) and "SECRET" not in "".join(said)


@pytest.mark.parametrize("what", ["h5bind.File(url + '?again')", "file['text']", "plain[100:]"])
def test_ctrl_c(url, server, what):
    server.fault = lambda request: "hang" if (server.folder / "hang").exists() else None
    program = f"""
        import os, signal, sys, threading, h5bind
        signal.signal(signal.SIGINT, signal.default_int_handler)
        url, switch = sys.argv[1:]
        file = h5bind.File(url)
        plain = file["plain"]
        open(switch, "w").close()
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            {what}[:]
        except KeyboardInterrupt:
            os.remove(switch)
            print(plain[:].sum(), len(file["text"][:]))
    """
    done = python(program, url, server.folder / "hang")
    assert (done.stdout, done.stderr) == (f"{VALUES.sum()} 6000\n", "")


def test_a_file_that_is_collected_on_the_thread_of_the_requests(path, url):
    """Closing reads the root's header, if nothing else has, and the cache may have lost that."""
    with h5bind.File(path, "w", libver="earliest") as file:
        file["x"] = 1
    program = f"""
        import fsspec.asyn, gc, h5bind
        from h5bind._core.fetching.blocks import METADATA

        METADATA.limit = 0
        files = [h5bind.File({url!r})]
        config = files[0].id.get_mdc_config()
        config.set_initial_size, config.initial_size, config.min_size = 1, 1024, 1024
        files[0].id.set_mdc_config(config)
        files[0]["x"][()]  # which displaces the header in libhdf5's cache

        async def drop():
            files.clear()
            gc.collect()  # without the GIL, only that frees another thread's object here

        fsspec.asyn.sync(fsspec.asyn.get_loop(), drop, timeout=20)
        print(list(h5bind.File({url!r})), h5bind.h5f.get_obj_count(types=h5bind.h5f.OBJ_FILE))
    """
    result = python(program)
    assert result.stdout == "['x'] 0\n" and "cannot wait" in result.stderr


def test_a_local_file_needs_none_of_this(path):
    program = f"""
        import sys, h5bind
        h5bind.File({str(path)!r})["chunked"][:]
        print([name for name in sys.modules if "fetching" in name or "fsspec" in name])
    """
    assert python(program).stdout == "[]\n"
