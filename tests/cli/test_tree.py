"""`h5bind tree`, `group.tree()` and the view in a notebook."""

import sys
from html.parser import HTMLParser

import numpy as np
import pytest
from support.command import error_of, h5bind_command

import h5bind
from h5bind._core.routes import transfer_parts

TREE = """\
│ @title = "Run 7"
├── elsewhere -> other.h5:/x  external link
├── latest -> /train  soft link
├── nothing  empty float32
├── point  datatype {x: float32 big-endian, tags: string(3)[2]}
└── train/
    ├── again -> /  hard link
    ├── images  (100, 10) int16  2.0 kB  max (∞, 10)  chunks (50, 10)  shuffle, fletcher32  ratio 1.0
    │     @long = (2000,) float64
    │     @mean = [0.1, "NaN"]
    └── name  scalar string
"""  # noqa: E501


@pytest.fixture
def filled(path):
    with h5bind.File(path, "w") as file:
        file.attrs["title"] = "Run 7"
        images = file.create_dataset(
            "train/images",
            data=np.ones((100, 10), "i2"),
            chunks=(50, 10),
            maxshape=(None, 10),
            shuffle=True,
            fletcher32=True,
        )
        images.attrs.update(mean=np.float32([0.1, np.nan]), long=np.zeros(2000))
        file["train/name"] = "cats"
        file["train/again"] = file["/"]
        file["latest"] = h5bind.SoftLink("/train")
        file["elsewhere"] = h5bind.ExternalLink("other.h5", "/x")
        file["point"] = np.dtype([("x", ">f4"), ("tags", "S3", 2)])
        file["nothing"] = h5bind.Empty("f4")
    return path


def test_the_command_and_the_method_give_one_text(filled):
    assert h5bind_command("tree", filled) == (0, f"{filled}\n{TREE}", "")
    with h5bind.File(filled) as file:
        assert file.tree() + "\n" == f"{filled}\n{TREE}"


def test_path_depth_and_attributes(filled):
    lines = h5bind_command("tree", filled, "train", "--depth", 1, "--no-attrs").out.splitlines()
    assert [line.split("  ")[0] for line in lines] == [
        "/train",
        "├── again/",
        "├── images",
        "└── name",
    ]
    assert lines[1].endswith("5 members")
    with h5bind.File(filled) as file:
        assert file["train"].tree(1, attrs=False).splitlines() == lines
    assert h5bind_command("tree", filled, "train/name").out == "/train/name  scalar string\n"


def test_json(filled):
    found = {item["path"]: item for item in h5bind_command("tree", filled, "--json").json}
    assert len(found) == 9
    assert found["/elsewhere"].items() >= {"file": "other.h5", "target": "/x"}.items()
    images = found["/train/images"]
    assert (images["shape"], images["maxshape"]) == ([100, 10], [None, 10])
    assert (images["bytes"], images["stored_bytes"]) == (2000, 2008)
    assert images["attributes"]["mean"] == {"shape": [2], "type": "float32", "value": [0.1, "NaN"]}


def test_unwritten_chunks_do_not_raise_the_ratio(file):
    noise = np.random.default_rng(0).integers(0, 256, 10_000, "u1")
    file.create_dataset("x", 10**6, "u1", chunks=10_000, compression="gzip")[:10_000] = noise
    assert file.tree().endswith("gzip 4  ratio 1.0")


def test_errors(filled, tmp_path):
    assert "did you mean 'train'" in error_of(h5bind_command("tree", filled, "trian"))
    assert "absent.h5" in error_of(h5bind_command("tree", tmp_path / "absent.h5"))
    assert "signature" in error_of(h5bind_command("tree", __file__))


def test_a_chain_deeper_than_the_stack(file):
    group = file
    for _ in range(sys.getrecursionlimit() + 10):
        group = group.create_group("g")
    assert file.tree().count("g/") == sys.getrecursionlimit() + 10


def test_a_damaged_object_is_marked_and_the_rest_listed(path):
    with h5bind.File(path, "w") as file:
        file["a"] = file["b"] = 1
        address = h5bind.h5o.get_info(file["a"].id).addr
    with open(path, "r+b") as raw:
        raw.seek(address)
        raw.write(b"\xff" * 16)
    _, first, second = h5bind_command("tree", path).out.splitlines()
    assert first.startswith("├── a  unreadable: ") and second == "└── b  scalar int64"


def test_control_sequences_stay_text(file):
    group = file.create_group(b"\x1b]0;title\x07\xff\n")
    group.attrs["\x9b2J"] = "\x1b[31m\u202e\x7f"
    group["link"] = h5bind.SoftLink("/\r\x1b[A")
    group["record"] = np.zeros(1, [("\x1b[1m", "i1")])
    lines = file.tree().split("\n")
    assert len(lines) == 5 and all(line.isprintable() for line in lines)
    assert r"\x1b]0;title\x07\xff\n/" in lines[1]


class Page(HTMLParser):
    """The tags and the text of a view, whose tags must nest."""

    def __init__(self, obj):
        super().__init__()
        self.open, self.tags, self.text = [], [], ""
        self.feed(obj._repr_html_())
        assert not self.open

    def handle_starttag(self, tag, attrs):
        assert {name for name, _ in attrs} <= {"class", "open"}
        self.open.append(tag)
        self.tags.append(tag)

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_data(self, data):
        self.text += data * (self.open != ["style"])


def test_the_notebook_view_reads_no_data(filled):
    with h5bind.File(filled) as file:
        before = transfer_parts.transfers_by_route()
        whole, dataset = Page(file), Page(file["train/images"])
        assert transfer_parts.transfers_by_route() == before
    assert (whole.tags.count("details"), dataset.tags.count("details")) == (3, 1)
    for page in (whole, dataset):
        assert "images  (100, 10) int16" in page.text and '@mean = [0.1, "NaN"]' in page.text
    assert file._repr_html_() is None  # a notebook then shows the plain text of a closed file


def test_markup_stays_text(file):
    markup = "<img src=x onerror='alert(1)'>&amp;"
    file.create_dataset(markup, (1,), [(markup, "i1")]).attrs[markup] = markup
    file["link"] = h5bind.ExternalLink(markup, markup)
    page = Page(file)
    assert page.text.count(markup) == 6
    assert set(page.tags) == {"style", "div", "details", "summary", "span"}


def test_the_view_of_a_large_file_is_small(file):
    file.attrs.update({f"a{n}": "x" * 1000 for n in range(60)})
    for n in range(3000):
        file.create_group(f"{n % 120}/{n}")
    text = Page(file).text
    assert "20 more members" in text and "10 more attributes" in text
    assert len(file._repr_html_()) < 300_000
