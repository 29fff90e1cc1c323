"""`h5bind convert` on folders of images. An image's red tells which one it is."""

import os
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from PIL import Image
from support.command import error_of, h5bind_command

import h5bind

LABELS = "filename,label,split\nc.png,dog,train\na.png,crème,train\nb.png,dog,test\n"


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("in")


def draw(*names, size=(6, 4)):
    for name in names:
        path = Path("in", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", size, (ord(path.name[0]), 0, 0)).save(path)


def convert(*options, labels=None):
    if labels is not None:
        Path("labels.csv").write_bytes(labels.encode() if isinstance(labels, str) else labels)
        options += ("--labels", "labels.csv")
    return h5bind_command("convert", "in", "out.h5", *options)


def samples(split="/"):
    """Return the letter of each image with its label, having checked it against the file name."""
    with h5py.File("out.h5") as file:
        letters = [chr(red) for red in file[split]["images"][:, 0, 0, 0]]
        assert letters == [Path(name).name[0] for name in file[split]["filenames"].asstr()]
        labels = file[split]["labels"][...]
        names = file.attrs["classes"][labels] if "classes" in file.attrs else labels
        return list(zip(letters, names.tolist(), strict=True))


@pytest.mark.parametrize(
    "labels",
    [
        LABELS,
        LABELS.encode("utf-8-sig"),
        LABELS.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        LABELS.replace("filename,label,split", "File Name,LABEL,Split").replace(",", "; "),
        f"My photos\n\n# checked twice\n{LABELS}\n,,\n",
        LABELS.replace("test", "Test").replace("c.png", ".\\C.PNG").replace("a.png", "in/a.png"),
        LABELS.replace(".png", ""),
        LABELS + "c.png,dog,train\n",
    ],
    ids=range(8),
)
def test_a_label_file_gives_order_classes_and_splits(labels):
    draw("a.png", "b.png", "c.png")
    assert convert(labels=labels).status == 0
    assert samples("train") == [("c", "dog"), ("a", "crème")]
    assert samples("test") == [("b", "dog")]


def test_each_image_left_out_is_reported_and_the_labels_stay_aligned():
    draw(*(f"{letter}.png" for letter in "abcdefg"))
    Path("in/b.png").write_text("<html>404</html>")
    Path("in/d.png").write_bytes(Path("in/d.png").read_bytes()[:45])
    labels = "filename,label\na.png,1.0\nb.png,2\nx.png,9\nc.png,3\nd.png,4\ne.png,n/a\nf.png,6\n"
    result = convert("--json", labels=labels)
    assert result.status == 1
    left_out = sorted(item["name"] for item in result.json["left_out"])
    assert left_out == ["b.png", "d.png", "e.png", "g.png", "x.png"]
    assert result.err.count("left out") == 5
    assert samples() == [("a", 1), ("c", 3), ("f", 6)]
    assert h5bind.load("out.h5")["labels"].dtype == np.int64


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [("0.5", "2", [0.5, 2]), ("007", "7", ["007", "7"]), ("None", "mild", ["None", "mild"])],
)
def test_labels_are_numbers_only_if_all_are(first, second, expected):
    draw("a.png", "b.png")
    assert convert(labels=f"filename,label\na.png,{first}\nb.png,{second}\n").status == 0
    assert [label for _, label in samples()] == expected


@pytest.mark.parametrize("other", ["Cat", "cat.", "ｃａｔ"])
def test_classes_that_look_alike_get_a_note(other):
    draw("a.png", "b.png")
    assert "two classes" in convert(labels=f"filename,label\na.png,cat\nb.png,{other}\n").err


def test_a_label_file_opens_nothing_outside_the_folder(tmp_path):
    draw("a.png", "../secret.png")
    result = convert(labels=f"filename,label\na.png,1\n../secret.png,2\n{tmp_path}/secret.png,3\n")
    assert (result.status, samples()) == (1, [("a", 1)])


@pytest.mark.parametrize(
    ("labels", "complaint"),
    [
        ("image,class\na.png,1\n", "line 1: there must be a header with the columns filename"),
        ("filename,label\na.png,1\na.png,2\n", "line 3: 'a.png' has another label"),
        ("filename,label\nb.png,1\n", "line 2: 'b.png' could be x/b.png or y/b.png"),
        ("filename,label,split\na.png,1,/x\n", "line 2: '/x' cannot be the name of a split"),
        ("filename,label\nz.png,1\n", "has no image that could be converted"),
    ],
)
def test_a_faulty_label_file_is_refused(labels, complaint):
    draw("a.png", "x/b.png", "y/b.png")
    assert complaint in error_of(convert(labels=labels))
    assert sorted(os.listdir()) == ["in", "labels.csv"]


def test_without_a_label_file_folders_name_the_splits_and_classes():
    draw("train/dog/a.png", "train/cat/b.bmp", "val/dog/c.PNG", "train/cat/.hidden.png")
    Path("in/README.txt").write_text("no image")
    os.symlink("..", "in/train/ring")
    assert convert("--compression", "lzf").status == 0
    assert (samples("train"), samples("val")) == ([("b", "cat"), ("a", "dog")], [("c", "dog")])
    with h5bind.File("out.h5") as file:
        pixels, _ = next(h5bind.batches(file["train/images"], file["train/labels"], size=2))
        assert (pixels.shape, pixels.dtype) == ((2, 4, 6, 3), np.uint8)
        assert file["train/images"].compression == "lzf"


def test_images_of_several_sizes_need_size():
    draw("a.png")
    draw("b.jpg", size=(300, 200))
    assert "b.jpg is 300x200, but a.png is 6x4: pass --size" in error_of(convert())
    assert convert("--size", "10x8").status == 0
    images = h5bind.load("out.h5")["images"]
    assert images.shape == (2, 8, 10, 3)
    assert np.allclose(images[:, 4, 5], [[ord("a"), 0, 0], [ord("b"), 0, 0]], atol=3)


def test_every_mode_becomes_upright_rgb():
    Image.new("L", (2, 1), 9).save("in/1.png")
    Image.new("RGBA", (2, 1), (0, 0, 0, 0)).save("in/2.png")
    Image.fromarray(np.full((1, 2), 0x8000, np.uint16)).save("in/3.png")
    Image.new("RGB", (2, 1), (255, 0, 0)).convert("P").save("in/4.gif")
    exif = Image.Exif()
    exif[0x0112] = 6  # to be turned clockwise
    Image.fromarray(np.array([[1], [2]], np.uint8)).save("in/5.png", exif=exif)
    assert convert().status == 0
    assert h5bind.load("out.h5")["images"][:, 0, 0].tolist() == [
        [9, 9, 9],
        [255, 255, 255],
        [128, 128, 128],
        [255, 0, 0],
        [2, 2, 2],
    ]


def test_without_pillow_the_install_command_is_named(monkeypatch):
    draw("a.png")
    monkeypatch.setitem(sys.modules, "PIL.Image", None)
    assert "pip install 'h5bind[images]'" in error_of(convert())


@pytest.mark.parametrize(("folders", "labels"), [("1 10 2", [1, 10, 2]), ("01 02 10", [0, 1, 2])])
def test_folders_that_are_numbers_are_the_labels(folders, labels):
    draw(*(f"{folder}/a.png" for folder in folders.split()))
    assert convert().status == 0
    assert h5bind.load("out.h5")["labels"].tolist() == labels


def test_splits_that_are_taken_for_classes_get_a_note():
    draw("train/cat/a.png", "dev/cat/b.png")
    assert "no splits, since dev/cat/b.png is in no folder such as train" in convert().err
    assert samples() == [("b", "dev"), ("a", "train")]


def test_no_frame_or_image_is_passed_over_in_silence():
    first, second = (Image.new("L", (2, 2), level) for level in (5, 9))
    for name in ("a.tif", "b.gif"):
        first.save(f"in/{name}", save_all=True, append_images=[second.copy()])
    first.save("in/c.jfif", "JPEG")
    Path("in/d.heic").write_bytes(b"\0\0\0\x18ftypheic")
    result = convert("--json")
    assert result.json["notes"] == ["in: only the first frame of a.tif and of 1 other file is kept"]
    assert (result.status, [item["name"] for item in result.json["left_out"]]) == (1, ["d.heic"])
    assert h5bind.load("out.h5")["images"][:, 0, 0, 0].tolist() == [5, 5, 5]


def test_a_missing_label_is_found_however_it_is_spelled():
    draw("a.png", "b.png")
    result = convert("--missing", "-1", labels="filename,label\na.png,-1.0\nb.png,3.0\n")
    assert result.status == 1 and "a.png: line 2 of labels.csv has no label" in result.err
    assert samples() == [("b", 3)]
