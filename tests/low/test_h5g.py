import itertools

import pytest

import h5bind
from h5bind import h5g, h5l, h5o

STEPS = [b"", b".", b"..", b"group", b"table", b"soft", b"dangling", b"external", b"type", b"no"]
PATHS = [b"/".join(steps) for n in (1, 2, 3) for steps in itertools.product(STEPS, repeat=n)]


@pytest.mark.parametrize("start", ["/", "group"])
def test_contains(same, start):
    found = same(lambda h5, file: [path for path in PATHS if path in file[start].id])
    assert b"/soft/table" in found
    assert b"/dangling" in found


def test_nothing_is_in_a_closed_group(file):
    group = file.create_group("a/b").parent.id
    group.close()
    assert b"b" not in group


def test_contains_reports_damage(path):
    with h5bind.File(path, "w") as file:
        address = h5o.get_info(file.create_group("a").id).addr
        file.create_group("a/b")
    with path.open("r+b") as raw:
        raw.seek(address)
        raw.write(b"damage")
    with h5bind.File(path) as file, pytest.raises(RuntimeError, match="/a"):
        b"a/b" in file.id  # noqa: B015


def test_order_of_iteration(same):
    def names(h5, file):
        groups = file["ordered"].id, file.id, file["ordered/a"].id
        return [(list(group), list(reversed(group)), len(group)) for group in groups]

    assert same(names)[0] == ([b"z", b"a", b"y"], [b"y", b"a", b"z"], 3)


@pytest.mark.parametrize("libver", ["earliest", "latest"])
@pytest.mark.parametrize("track_order", [False, True])
def test_names_of_a_large_root_group(path, libver, track_order):
    names = [str(number * 37 % 101) for number in range(101)]
    with h5bind.File(path, "w", libver=libver, track_order=track_order) as file:
        for name in names:
            h5g.create(file.id, name)
    with h5bind.File(path) as file:
        expected = names if track_order else sorted(names)
        assert file.id._names(decode=True) == expected
        assert file.id._names(reverse=True) == [name.encode() for name in expected[::-1]]


def test_links_and_object_type(file):
    address = h5o.get_info(file.create_dataset("b", data=1).id).addr
    file["a"] = h5bind.SoftLink("b")
    assert file.id._links() == [(b"a", h5l.TYPE_SOFT, 0), (b"b", h5l.TYPE_HARD, address)]
    assert file.id._object_type(b"a") == h5o.TYPE_DATASET


def test_link_move_and_unlink(same):
    def rearrange(h5, file):
        group = h5.h5g.create(file.id, b"new")
        file.id.link(b"null", b"hard", remote=group)
        file.id.link(b"/type", b"soft", h5g.LINK_SOFT, group)
        file.id.move(b"chunked", b"moved", group)
        group.move(b"hard", b"renamed")
        file.id.unlink(b"ordered")
        names = [group.get_objname_by_idx(index) for index in range(group.get_num_objs())]
        return group.get_linkval(b"soft"), names, group.get_objtype_by_idx(0), list(file.id)

    assert same(rearrange)[0] == b"/type"


def test_comments(same):
    def comment(h5, file):
        file.id.set_comment(b"group", b"a remark")
        return file.id.get_comment(b"group"), file.id.get_comment(b"null")

    assert same(comment) == (b"a remark", b"")


@pytest.mark.parametrize(
    ("name", "follow"), [(b".", True), (b"soft", True), (b"soft", False), (b"chunked", False)]
)
def test_objinfo(same, name, follow):
    def examine(h5, file):
        stat = h5.h5g.get_objinfo(file.id, name, follow)
        return stat.fileno == file.id.fileno, stat.objno, stat.nlink, stat.type, stat.linklen

    assert same(examine)[0]


def test_iterate(same):
    def iterate(h5, file):
        names = []
        h5.h5g.iterate(file.id, names.append, 1, obj_name=b"ordered")
        return names, h5.h5g.iterate(file.id, lambda name: False)

    assert same(iterate) == ([b"y", b"z"], False)


@pytest.mark.parametrize(
    ("kind", "call"),
    [
        (ValueError, lambda h5, f: h5.h5g.open(f.id, b"absent")),
        (ValueError, lambda h5, f: h5.h5g.open(f.id, b"null")),
        (ValueError, lambda h5, f: h5.h5g.create(f.id, b"group")),
        (KeyError, lambda h5, f: f.id.unlink(b"absent")),
        (ValueError, lambda h5, f: f.id.move(b"absent", b"x")),
        (RuntimeError, lambda h5, f: f.id.link(b"absent", b"x")),
        (ValueError, lambda h5, f: f.id.link(b"null", b"x", 5)),
        (ValueError, lambda h5, f: f.id.get_linkval(b"external")),
        (RuntimeError, lambda h5, f: f.id.get_objname_by_idx(99)),
        (TypeError, lambda h5, f: f.id.get_objtype_by_idx(99)),
        (RuntimeError, lambda h5, f: h5.h5g.get_objinfo(f.id, b"dangling")),
        (ValueError, lambda h5, f: h5.h5g.iterate(f.id, print, -1)),
    ],
)
def test_errors(both_raise, kind, call):
    both_raise(kind, call)
