"""The names of objects that were opened by reference, which are remembered from one to the next."""

import io

import h5py
import pytest

import h5bind
from h5bind import h5f, h5r


def names(file, references):
    found = [file[reference].name for reference in references]
    assert [h5r.get_name(reference, file.id) for reference in references] == [
        name and name.encode() for name in found
    ]
    return found


@pytest.mark.parametrize("libver", ["earliest", "v110"])
def test_of_several_names_it_is_the_one_that_h5py_gives(path, libver):
    with h5py.File(path, "w", libver=(libver, "v110")) as file:
        for number in range(40):
            file[f"g{number % 11}/d{number}"] = number
            file[f"g{number % 7}/also{number}"] = file[f"g{number % 11}/d{number}"]
    answers = []
    for library in (h5py, h5bind):
        with library.File(path) as file:
            references = [file[f"g{number % 11}/d{number}"].ref for number in range(40)]
            answers.append([file[reference].name for reference in references])
    assert answers[0] == answers[1]


def test_names_follow_changes_through_any_handle(file, path):
    kept = [file.create_dataset(f"a/b/{number}", data=[number]) for number in range(2)]
    references = [kept[0].ref, kept[1].regionref[:], file["a"].ref, file.ref]
    assert names(file, references) == ["/a/b/0", "/a/b/1", "/a", "/"]
    with h5bind.File(path, "r+") as other:
        other.move("a", "z")
        other["a"] = h5bind.SoftLink("/z")
        assert names(file, references) == ["/z/b/0", "/z/b/1", "/z", "/"]
        other.move("z/b/0", "z/b/swap")
        other.move("z/b/1", "z/b/0")
        assert names(file, references[:2]) == ["/z/b/swap", "/z/b/0"]
        opened = file[references[0]]
        del other["z/b/swap"]
        assert opened.name is None
        file["back"] = opened
        assert opened.name == "/back"
        assert file[references[1]].parent == file["z/b"]


def test_the_address_of_a_deleted_object_goes_to_another(file):
    reference = file.create_group("old").ref
    assert file[reference].name == "/old"
    del file["old"]
    assert file[file.create_group("new").ref].name == "/new"


def test_members_of_a_referenced_group(file):
    file["g/h/d"], file["soft"] = 1, h5bind.SoftLink("/g")
    group = file[file["g"].ref]
    assert [group[path].name for path in ("h", "h/d", "/soft/h")] == ["/g/h", "/g/h/d", "/soft/h"]


def test_a_mounted_file_has_the_same_addresses(file, tmp_path):
    with h5bind.File(tmp_path / "child.h5", "w") as child:
        for each, first in ((file, "a"), (child, "inner")):
            each.create_group(first)
            each.create_group("z")
        reference = file["z"].ref
        assert file[reference].name == "/z"
        h5f.mount(file.id, b"a", child.id)
        file.move("z", "y")
        assert file[reference].name == "/y"
        h5f.unmount(file.id, b"a")


class CountingFile(io.BytesIO):
    reads = 0

    def readinto(self, buffer):
        self.reads += 1
        return super().readinto(buffer)


@pytest.mark.parametrize(
    "ask",
    [
        lambda file, number: file[file["references"][number]].name,
        lambda file, number: h5r.get_name(file["references"][number], file.id).decode(),
        lambda file, number: file[file["references"][number]]["."].name,
        lambda file, number: file["table"].dims[0][0].parent[f"{number:04}"].name,
    ],
)
def test_the_file_is_not_searched_for_each_name(ask):
    stream, count = CountingFile(), 600
    with h5bind.File(stream, "w") as file:
        cells = [file.create_group(f"cells/{number:04}").ref for number in range(count)]
        file.create_dataset("references", data=cells, dtype=h5bind.ref_dtype)
        file["table"], file["cells/scale"] = [1], [2]
        file["table"].dims[0].attach_scale(file["cells/scale"])
    with h5bind.File(stream) as file:
        cache = file.id.get_mdc_config()  # too small for the headers, so each search reads them
        cache.set_initial_size = True
        cache.min_size = cache.initial_size = cache.max_size = 32 << 10
        file.id.set_mdc_config(cache)
        stream.reads = 0
        assert all(ask(file, number) == f"/cells/{number:04}" for number in range(count))
    assert count < stream.reads < 20 * count
