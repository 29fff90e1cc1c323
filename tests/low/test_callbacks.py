"""What a Python function may do when libhdf5 calls it back."""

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


def test_the_file_cannot_be_closed(file, subjects, iterate):
    with pytest.raises(RuntimeError, match="during an iteration"):
        iterate(*subjects, lambda item: file.close())
    assert file["data"][8] == 8


def test_another_handle_on_the_file_can_be_closed(path, subjects, iterate):
    assert iterate(*subjects, lambda item: h5bind.File(path).close() or "done") == "done"


def test_the_iteration_outlasts_its_subject(subjects, iterate):
    before, after = [], []
    iterate(*subjects, before.append)

    def close(item):
        after.append(item)
        for subject in subjects:
            subject.close()

    iterate(*subjects, close)
    assert after == before
