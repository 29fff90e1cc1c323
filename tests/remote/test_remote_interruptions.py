"""Wherever the server begins to fail, that is raised, and never taken for something missing."""

import io
import time

import numpy as np
import pytest

import h5bind
from h5bind._core.fetching import ranges
from h5bind._core.storage.byte_sources import remote_file_of


def copied(file, name, **options):
    names = []
    with h5bind.File(io.BytesIO(), "w") as target:
        target.copy(file[name], "copy", **options)
        target.visit(names.append)
    return names


LOOKS = {
    "in": lambda file: "links/external/x" in file,
    "class": lambda file: file.get("links/external", getclass=True),
    "link": lambda file: type(file.get("links/external/x", getlink=True, elink_mode="r")),
    "copy": lambda file: copied(file, "links", expand_external=True, expand_soft=True),
    "plain copy": lambda file: copied(file, "plain"),
    "hash": lambda file: hash(file["links/external"].file.id) is not None,
    "label": lambda file: file["g/x"].dims[0].label,
    "scales": lambda file: file["g/x"].dims[0].keys(),
}


@pytest.mark.parametrize("look", LOOKS.values(), ids=LOOKS)
def test_a_server_that_fails_from_any_request_on(path, url, server, monkeypatch, look):
    # So that a small file takes as many requests as a large one.
    monkeypatch.setattr("h5bind._core.fetching.remote_file._FIRST_BYTES", 100)
    monkeypatch.setattr("h5bind._core.fetching.remote_file._METADATA_MARGINS", (0, 200))
    monkeypatch.setattr("h5bind._core.fetching.remote_file._DATA_MARGINS", (0, 0))
    h5bind.save(path.with_name("other.h5"), {"g": {"x": np.arange(9)}})
    with h5bind.File(path, "w") as file:
        file["links/external"] = h5bind.ExternalLink("other.h5", "g")
        file["links/soft"] = h5bind.SoftLink("/g")
        file["g/x"] = file["g/time"] = np.arange(900)
        file["plain/contiguous"] = np.arange(900)
        file.create_dataset("plain/chunked", data=np.arange(900), chunks=500, scaleoffset=0)
        file["g/time"].make_scale("time")
        file["g/x"].dims[0].attach_scale(file["g/time"])
        file["g/x"].dims[0].label = "t"
    with h5bind.File(path) as file:
        expected = look(file)
    with h5bind.File(url) as file:
        server.log.clear()
        assert look(file) == expected
    count = len(server.log)
    assert count > 1
    for number in range(count):
        with h5bind.File(url) as file:
            server.fail(*[None] * number, *[403] * 99)
            try:
                assert look(file) == expected
            except PermissionError:
                server.fail()
                assert look(file) == expected
            server.fail()


def test_a_read_after_a_failure_relies_on_no_request_from_before_it(path, url, server):
    h5bind.save(path, {"x": np.arange(500_000)})
    early, late = 1_000_000, 3_000_000
    with h5bind.File(url) as file:
        remote = remote_file_of(file.id)
        server.log.clear()
        server.fail("hang", 403)
        remote.expect([(early, early + 8)], True)
        while not server.log:
            time.sleep(0.001)
        with pytest.raises(PermissionError):
            remote.read(late, 8)
        server.fail(403)  # which only a new request can meet, while the first still hangs
        with pytest.raises(PermissionError):
            remote.read(early, 8)
        assert remote.read(early, 8) == path.read_bytes()[early : early + 8]


def test_a_failure_in_another_thread_spoils_no_read_that_is_being_planned(path, url, monkeypatch):
    def merged_while_another_read_fails(*arguments):
        remote._cache.give_up_awaited()
        return ranges.merged(*arguments)

    values = np.arange(500_000)
    with h5bind.File(path, "w") as file:
        file.create_dataset("x", data=values, chunks=25_000, fletcher32=True)
    with h5bind.File(url) as file:
        dataset, remote = file["x"], remote_file_of(file.id)
        # A block that was read ahead, in which a chunk begins.
        address = dataset.id.get_chunk_info(5).byte_offset
        remote.expect([(address, address + 8)], False)
        monkeypatch.setattr(
            "h5bind._core.fetching.remote_file.merged", merged_while_another_read_fails
        )
        assert np.array_equal(dataset[100_000:400_000], values[100_000:400_000])
