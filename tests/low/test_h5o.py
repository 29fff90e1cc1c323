import copy
from operator import attrgetter

import pytest

import h5bind
from h5bind import h5f, h5o

facts = attrgetter(
    *("addr", "type", "rc", "atime", "mtime", "ctime", "btime", "num_attrs"),
    *("hdr.version", "hdr.nmesgs", "hdr.nchunks", "hdr.flags", "hdr.mesg.present"),
    *("hdr.mesg.shared", "hdr.space.total", "hdr.space.meta", "hdr.space.mesg", "hdr.space.free"),
    *("meta_size.obj.index_size", "meta_size.obj.heap_size", "meta_size.attr.index_size"),
)


def test_open_picks_the_class(same):
    names = b"soft", b"null", b"type"
    classes = same(lambda h5, f: [type(h5.h5o.open(f.id, name)).__name__ for name in names])
    assert classes == ["GroupID", "DatasetID", "TypeCompoundID"]


@pytest.mark.parametrize(
    "which", [{}, {"name": b"chunked"}, {"name": b"type"}, {"index": 1, "obj_name": b"ordered"}]
)
def test_info(same, which):
    same(lambda h5, file: facts(copy.copy(h5.h5o.get_info(file.id, **which))))


def test_exists(same):
    names = b"soft", b"dangling", b"absent"
    found = same(lambda h5, f: [h5.h5o.exists_by_name(f.id, name) for name in names])
    assert found == [True, False, False]


def test_link_names_an_anonymous_object(file):
    group = h5bind.h5g.create(file.id, None)
    h5o.link(group, file.id, b"named")
    assert h5o.open(file.id, b"named") == group


def test_comments(file):
    group = file.create_group("group")
    assert h5o.get_comment(group.id, b"") == b""
    h5o.set_comment(file.id, b"a remark", obj_name=b"group")
    assert h5o.get_comment(group.id, b"") == b"a remark"


@pytest.mark.parametrize("through_external_link", [False, True])
def test_copy_has_pending_writes(file, path, tmp_path, through_external_link):
    dataset = file.create_dataset("d", (4,), "i4", chunks=(4,), compression="gzip")
    dataset[1] = 5
    with h5bind.File(tmp_path / "other.h5", "w") as other:
        other["d"] = h5bind.ExternalLink(str(path), "/d")
        h5o.copy((other if through_external_link else file).id, b"d", other.id, b"copy")
        assert other["copy"][...].tolist() == [0, 5, 0, 0]


@pytest.mark.parametrize(
    "create",
    [lambda f: h5o.copy(f, b"data", f, b"copy"), lambda f: h5bind.h5g.create(f, None)],
    ids=["copy", "anonymous group"],
)
def test_a_read_only_file_refuses_new_objects_and_still_closes(path, create):
    with h5bind.File(path, "w") as file:
        file["data"] = [1, 2]
    with h5bind.File(path) as file, pytest.raises(RuntimeError, match="no write intent"):
        create(file.id)
    assert not file


def test_visit(same):
    def visit(h5, file):
        names, infos = [], []
        h5.h5o.visit(file.id, names.append, obj_name=b"ordered", idx_type=h5.h5.INDEX_CRT_ORDER)
        h5.h5o.visit(file.id, lambda name, info: infos.append((name, facts(info))), info=True)
        return names, h5.h5o.visit(file.id, lambda name: 0), infos

    assert same(visit)[:2] == ([b"z", b"a", b"y"], 0)


def test_a_visit_gets_as_far_as_the_damage(path):
    with h5bind.File(path, "w") as file:
        addresses = [h5o.get_info(file.create_group(name).id).addr for name in "abc"]
    with path.open("r+b") as raw:
        raw.seek(addresses[2])
        raw.write(b"damage")
    names = []
    with h5bind.File(path) as file:
        assert h5o.visit(file.id, lambda name: name) == b"a"
        with pytest.raises(RuntimeError, match=path.name):
            h5o.visit(file.id, names.append)
    assert names == [b"a", b"b"]


def test_what_a_visitor_drops_is_closed_as_the_visit_goes(file):
    for number in range(10):
        file.create_group(str(number))
    counts = []

    def open_and_drop(name):
        counts.append(h5f.get_obj_count(file.id, h5f.OBJ_GROUP))
        h5o.open(file.id, name)

    h5o.visit(file.id, open_and_drop)
    assert counts == [counts[0]] * 10


@pytest.mark.parametrize(
    ("kind", "call"),
    [
        (KeyError, lambda h5, f: h5.h5o.open(f.id, b"dangling")),
        (TypeError, lambda h5, f: h5.h5o.get_info(f.id, b"null", 0)),
        (RuntimeError, lambda h5, f: h5.h5o.get_info(f.id, b"absent")),
        (RuntimeError, lambda h5, f: h5.h5o.copy(f.id, b"null", f.id, b"group")),
        (OSError, lambda h5, f: h5.h5o.link(f["null"].id, f.id, b"group")),
    ],
)
def test_errors(both_raise, kind, call):
    both_raise(kind, call)
