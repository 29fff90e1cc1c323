import pytest

from h5bind import h5g, h5l


def facts(info):
    return info.type, info.corder_valid, info.corder, info.cset, info.u


def test_create_and_move(same):
    def create(h5, file):
        links = file.id.links
        links.create_soft(b"s", b"some/where")
        links.create_external(b"e", b"other.h5", b"/there")
        links.create_hard(b"h", file["group"].id, b"table")
        links.move(b"h", file["ordered"].id, b"moved")
        linked = file["ordered/moved"] == file["group/table"]
        return links.get_val(b"s"), links.get_val(b"e"), links.exists(b"h"), linked

    assert same(create) == (b"some/where", (b"other.h5", b"/there"), False, True)


@pytest.mark.parametrize("name", [b"group", b"dangling", b"external", b"ordered/y"])
def test_info(same, name):
    same(lambda h5, file: facts(file.id.links.get_info(name)))


@pytest.mark.parametrize("method", ["visit", "iterate"])
@pytest.mark.parametrize("options", [{}, {"obj_name": b"ordered", "idx_type": 1, "order": 1}])
@pytest.mark.parametrize("answer", [None, 0, "stop"])
def test_walks(same, method, options, answer):
    def walk(h5, file):
        seen = []

        def note(name, info):
            seen.append((name, facts(info)))
            return answer

        return seen, getattr(file.id.links, method)(note, info=True, **options)

    assert (len(same(walk)[0]) == 1) == bool(answer)


def test_iteration_resumes(same):
    assert same(lambda h5, f: f.id.links.iterate(lambda name: name, idx=1)) == (b"dangling", 2)


def test_a_proxy_keeps_its_group_open(file):
    file.create_group("a/b")
    links = h5g.open(file.id, b"a").links
    assert links.exists(b"b")
    assert file.id.links == h5l.LinkProxy(file.id.id) != links


@pytest.mark.parametrize(
    ("kind", "call"),
    [
        (OSError, lambda f: f.links.create_soft(b"group", b"x")),
        (OSError, lambda f: f.links.create_hard(b"x", f, b"absent")),
        (RuntimeError, lambda f: f.links.create_external(b"group", b"x", b"y")),
        (ValueError, lambda f: f.links.move(b"group", f, b"null")),
        (TypeError, lambda f: f.links.get_val(b"group")),
        (RuntimeError, lambda f: f.links.get_info(b"absent")),
        (RuntimeError, lambda f: f.links.iterate(print, idx=99)),
        (TypeError, lambda f: hash(f.links)),
    ],
)
def test_errors(both_raise, kind, call):
    both_raise(kind, lambda h5, file: call(file.id))
