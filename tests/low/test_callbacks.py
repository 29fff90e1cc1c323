"""What a Python function may do when an iteration calls it."""

import pytest

import h5bind
from h5bind import h5a, h5ds, h5g, h5o

pytestmark = pytest.mark.parametrize(
    "iterate",
    [
        pytest.param(lambda dataset, root, func: h5o.visit(root, func), id="objects"),
        pytest.param(lambda dataset, root, func: h5g.iterate(root, func), id="group"),
        pytest.param(lambda dataset, root, func: root.links.visit(func), id="links"),
        pytest.param(lambda dataset, root, func: h5a.iterate(dataset, func), id="attributes"),
        pytest.param(lambda dataset, root, func: dataset.chunk_iter(func), id="chunks"),
        pytest.param(lambda dataset, root, func: h5ds.iterate(dataset, 0, func), id="scales"),
    ],
)


@pytest.fixture(params=["earliest", "latest"])
def file(path, request):
    with h5bind.File(path, "w", libver=request.param) as opened:
        yield opened


@pytest.fixture
def subjects(file):
    dataset = file.create_dataset("data", data=range(9), chunks=(1,))
    for name in "abcdefghi":
        dataset.attrs[name] = 1
        h5ds.attach_scale(dataset.id, file.create_dataset(name, data=range(9)).id, 0)
    return h5o.open(file.id, b"data"), h5o.open(file.id, b"/")


@pytest.mark.parametrize("kind", [ZeroDivisionError, KeyboardInterrupt])
def test_an_exception_ends_the_iteration(subjects, iterate, kind):
    calls = []

    def fail(item):
        calls.append(None)
        raise kind("from the callback")

    with pytest.raises(kind, match="from the callback"):
        iterate(*subjects, fail)
    assert len(calls) == 1
    assert iterate(*subjects, lambda item: "usable") == "usable"


@pytest.mark.parametrize("action", ["flush", "close", "clear"])
def test_the_function_may_do_anything_to_the_file(file, path, subjects, iterate, action):
    calls = []
    iterate(*subjects, calls.append)
    assert len(calls) >= 9

    def act(item):
        calls.pop()
        getattr(file, action)()

    iterate(*subjects, act)
    assert calls == []
    file.close()
    with h5bind.File(path) as reopened:
        assert len(reopened) == (0 if action == "clear" else 10)
