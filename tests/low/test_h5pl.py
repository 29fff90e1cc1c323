import pytest

from h5bind import h5pl


def folders():
    return [h5pl.get(index) for index in range(h5pl.size())]


@pytest.fixture
def original():
    saved = folders()
    yield saved
    while h5pl.size():
        h5pl.remove(0)
    for folder in saved:
        h5pl.append(folder)


def test_the_search_path_is_edited_like_a_list(original, tmp_path):
    h5pl.append(b"last" * 2000)
    h5pl.prepend("first")
    h5pl.insert(b"second", 1)
    assert folders() == [b"first", b"second", *original, b"last" * 2000]
    h5pl.replace(tmp_path, 1)
    h5pl.remove(0)
    assert folders() == [bytes(tmp_path), *original, b"last" * 2000]


@pytest.mark.parametrize(
    "call",
    [
        lambda: h5pl.get(h5pl.size()),
        lambda: h5pl.remove(h5pl.size()),
        lambda: h5pl.replace(b"x", h5pl.size()),
        lambda: h5pl.append(b""),
        lambda: h5pl.append(b"a\0b"),
    ],
)
def test_bad_arguments_change_nothing(original, call):
    with pytest.raises(ValueError):
        call()
    assert folders() == original
