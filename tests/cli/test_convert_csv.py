"""`h5bind convert` on tables in text, as people and spreadsheets save them."""

import codecs
import csv
import io
import math
import random
import sys
import tracemalloc

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.command import error_of, h5bind_command

import h5bind
from h5bind._tools.convert.csv import rows as text_rows
from h5bind._tools.convert.csv.lines import TextFile
from h5bind._tools.convert.csv.options import TableOptions

CLEAN = """\
id,station,count,level,valid,note
007,Zürich,12,-4.25,true,"cold, clear"
012,Oslo,1500,0.5,false,snow
103,Köln,7,1234.5,true,"said ""hot\"\"\"
"""
ROWS = [
    ("007", "Zürich", 12, -4.25, True, "cold, clear"),
    ("012", "Oslo", 1500, 0.5, False, "snow"),
    ("103", "Köln", 7, 1234.5, True, 'said "hot"'),
]
HEADER, BODY = CLEAN.split("\n", 1)


def rewritten(delimiter, decimal=".", quote='"'):
    def cell(text):
        text = text.replace(".", decimal)
        return quote + text.replace('"', '""') + quote if quote or '"' in text else text

    rows = csv.reader(CLEAN.replace('"said ""hot"""', "?").splitlines())
    lines = "".join(delimiter.join(map(cell, row)) + "\n" for row in rows)
    return lines.replace(cell("?"), '"said ""hot"""')


@pytest.fixture
def convert(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(content, *options, name="t.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return h5bind_command("convert", name, "t.h5", "--force", *options)

    return run


def stored(result):
    assert result.status == 0, result
    with h5py.File("t.h5") as file:
        return file["data"][...]


def plain(value):
    """Nested lists and tuples, with text for bytes and None for NaN."""
    if isinstance(value, np.ndarray):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return type(value)(map(plain, value))
    if isinstance(value, bytes):
        return value.decode()
    return None if isinstance(value, float) and math.isnan(value) else value


SAVED_AS = {
    "clean": CLEAN,
    "byte-order mark": codecs.BOM_UTF8 + CLEAN.encode(),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "all quoted": rewritten(","),
    "tabs": rewritten("\t", quote=""),
    "bars": rewritten(" | ", quote=""),
    "spaces": rewritten("   "),
    "semicolons and decimal commas": rewritten(";", ",", quote=""),
    "quoted decimal commas": rewritten(",", ","),
    "Excel's hint": "sep=;\n" + rewritten(";"),
    "comments": f"# logger 2, roof\n{HEADER}\n# start\n{BODY}# end\n",
    "title": f"Readings, spring\n\n{CLEAN}",
    "padded title": f"Readings,,,,,\n,,,,,\n{CLEAN}",
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n") + ",,,,,\n",
    "empty columns around": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "thousands": CLEAN.replace("1500", '"1,500"').replace("1234.5", '"1,234.5"'),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16, high byte first": codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-le"),
    "UTF-32": CLEAN.encode("utf-32"),
    "DOS's end of file": CLEAN + "\x1a",
    "cp1252": CLEAN.encode("cp1252"),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_every_way_to_save_a_table_gives_the_same(convert, form):
    table = stored(convert(SAVED_AS[form]))
    assert table.dtype.names == tuple(HEADER.split(","))
    assert "".join(table.dtype[n].kind for n in range(6)) == "OOifbO"
    assert plain(table) == ROWS


@pytest.mark.parametrize(
    ("text", "kind", "values"),
    [
        ("1,2,3\n4,5,6\n", "i", [[1, 2, 3], [4, 5, 6]]),
        ("  1.0   2\n 13.5  -4e3 # far\n", "f", [[1, 2], [13.5, -4000]]),
        ("1.5D+02\t2\n3\t4\n", "f", [[150, 2], [3, 4]]),
        ("1,5;2\n3;4,25\n", "f", [[1.5, 2], [3, 4.25]]),
        ("1\n2\n", "i", [1, 2]),
        ("1.5,,3\nNA,2.5,6\n", "f", [[1.5, None, 3], [None, 2.5, 6]]),
        (f"{2**63 - 1}\n{-(2**63)}\n", "i", [2**63 - 1, -(2**63)]),
        (f"{2**64 - 1}\n0\n", "u", [2**64 - 1, 0]),
        (f"{10**30}\n1\n", "O", [str(10**30), "1"]),
        (f"{2**53 + 1} 0.5\n1 1.5\n", "V", [(2**53 + 1, 0.5), (1, 1.5)]),
    ],
)
def test_a_table_without_a_header_is_a_plain_array_unless_that_loses(convert, text, kind, values):
    array = stored(convert(text, name="t.txt"))
    assert (array.dtype.kind, plain(array)) == (kind, values)


@pytest.mark.parametrize(
    ("content", "line", "options", "values"),
    [
        ("a;b\n1.234;2\n2.345;3\n", 2, ["--decimal", "."], [(1.234, 2), (2.345, 3)]),
        ("a;b\n1.234;2\n2.345;3\n", 2, ["--decimal", ","], [(1234, 2), (2345, 3)]),
        ("x\n1,5\n2,25\n", 2, ["--decimal", ","], [(1.5,), (2.25,)]),
        (
            "land,2019,2020\nNO,1.5,2\nSE,3.5,4\n",
            1,
            ["--header", "1"],
            [("NO", 1.5, 2), ("SE", 3.5, 4)],
        ),
        ("Report, 2024\na,b\n1,2\n3,4\n", 2, ["--header", "2"], [(1, 2), (3, 4)]),
        ("t,v\ns,m\n1,2\n3,4\n", 2, ["--skip", "2"], [(1, 2), (3, 4)]),
        ("a,b\n1,2\na,b\n3,4\n", 3, ["--skip", "3"], [(1, 2), (3, 4)]),
        ("c,n\n#ff0000,1\n", 2, ["--comment", ""], [("#ff0000", 1)]),
        ("x,y\n1,2\n#3,4\n", 3, ["--comment", "#"], [(1, 2)]),
        (
            "a,b\n1,2.5\n2,3\n3\n4,1\n5,1\n",
            4,
            ["--pad"],
            [(1, 2.5), (2, 3), (3, None), (4, 1), (5, 1)],
        ),
        (f"a,b\n{2**60},1\n,2\n", 3, ["--fill", "-1"], [(2**60, 1), (-1, 2)]),
    ],
)
def test_what_is_ambiguous_names_its_line_and_the_option_that_settles_it(
    convert, tmp_path, content, line, options, values
):
    message = error_of(convert(content))
    assert message.startswith(f"t.csv, line {line}: ") and options[0] in message
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]
    assert plain(stored(convert(content, *options))) == values


@pytest.mark.parametrize(
    ("text", "line", "guess", "options", "settled"),
    [
        ("a,b\n1,\n2,3\n", 2, [(1, None), (2, 3)], ["--fill", "0"], [(1, 0), (2, 3)]),
        (
            "v\n1.5\n2\nerr\n",
            4,
            [("1.5",), ("2",), ("err",)],
            ["--missing", "err"],
            [(1.5,), (2,), (None,)],
        ),
        ("# x y\n1 2\n", 1, [[1, 2]], ["--header", "1"], [(1, 2)]),
        ("1,5\n2,25\n", 1, [[1, 5], [2, 25]], ["--decimal", ","], [1.5, 2.25]),
        ("tel,n\n555 123,1\n", 2, [(555123, 1)], ["--text", "tel"], [("555 123", 1)]),
        ('k,n\n"1,2",1\n', 2, [(1.2, 1)], ["--text", "k"], [("1,2", 1)]),
        (
            f"k\n.5\n{2**53 + 1}\n",
            3,
            [(0.5,), (2**53,)],
            ["--text", "k"],
            [(".5",), (str(2**53 + 1),)],
        ),
        ("k,n\nx,1\nTotal,1\n", 3, [("x", 1), ("Total", 1)], ["--skip", "3"], [("x", 1)]),
        (
            "Ann,Oslo\nBob,Rome\n",
            1,
            [("Bob", "Rome")],
            ["--header", "none"],
            [["Ann", "Oslo"], ["Bob", "Rome"]],
        ),
    ],
)
def test_what_is_only_likely_is_done_with_a_note(convert, text, line, guess, options, settled):
    result = convert(text)
    assert plain(stored(result)) == guess
    assert f"t.csv, line {line}: " in result.err and options[0] in result.err
    result = convert(text, *options)
    assert (plain(stored(result)), result.err) == (settled, "")


@pytest.mark.parametrize(
    ("content", "options", "complaint"),
    [
        ("", [], "t.csv holds no table"),
        ('a,b\n1,"x\n2,y\n', [], "line 2: a quote is opened"),
        ("a,b\n1,2\n3,4\n5,6,7\n8,9\n1,2\n", [], "line 4: '5,6,7' has 3 cells"),
        ("a,b\n1,x\0y\n" + "1,2\n" * 20, [], "line 2: this is not text"),
        (b"PK\3\4 and so on", [], "is a workbook or an archive"),
        ("a,b\n1,2\n", ["--encoding", "klingon"], "not a known encoding"),
        ("a,b\n1,2\n", ["--compression", "rar"], '"rar" is unavailable'),
        ("a,b\n1,2\n", ["--dataset", "/"], "'/' in 't.h5'"),
        ("a,b\n1,2\n", ["--text", "c"], "'c' is not among the columns"),
        ("a,b\n1,2\n", ["--header", "5"], "line 5: --header names a line on which no row"),
        ("1," * (9 << 20), [], "line 1: a line may have at most"),
        (",".join(f"c{n}" for n in range(5000)) + "\n" + "1," * 5000, [], "5,000 columns"),
    ],
    ids=range(12),
)
def test_what_is_no_table_is_refused(convert, content, options, complaint):
    assert complaint in error_of(convert(content, *options))


def test_the_last_row_has_a_say_in_the_types(convert):
    rows = 70_000  # more than the sample, and more than one block
    text = "a,b,c\n" + "".join(f"{n},{n},{n}\n" for n in range(rows)) + "0.5,007,1\n"
    table = stored(convert(text, "--compression", "gzip"))
    assert np.array_equal(table["a"], [*range(rows), 0.5])
    assert plain(table["b"]) == [*map(str, range(rows)), "007"]
    assert table["c"].dtype == np.int64


@pytest.mark.parametrize(
    ("text", "line", "remark"),
    [
        ("k,n\nsales,3\n# of users,120\n# of days,5\n", 3, "--comment '' for a row"),
        ("n,at\n1,Calle 5\n2,Calle 6\n3,45 # 12-30\n4,7 # 1\n", 4, "--comment '' keeps it"),
        ('k\tn\nx\t1\n"Big" deal\t2\n', 3, "goes on after its quotes"),
        ('k,n\nx,1\n"a \\"b\\" c",2\n', 3, "goes on after its quotes"),
        ('k\tn\nw\t0\n"x\t1\ny\t2\nz"\t3\n', 3, "quotes join lines"),
        ("k,n\n+4712345678,1\n", 2, "looks like a code"),
        ("k,n\n5,1\n2310009E13,1\n", 3, "looks like a code"),
        ("p,n\n0,1\ninf,1\n1e-300,1\n1e-400,1\n1e-500,1\n", 5, "become inf or 0"),
        ("p,n\n" + "1e+200,1\n" * 30 + "-1e+400,1\n", 32, "become inf or 0"),
        ("Oslo\n", 1, "--header none"),
        ("# 1.5,2\n2.5,3\n", 1, "--comment '' for a row"),
    ],
    ids=range(11),
)
def test_what_may_lose_data_gets_one_note(convert, monkeypatch, text, line, remark):
    monkeypatch.setattr(text_rows, "PIECE", 50)
    (note,) = convert(text, "--json").json["notes"]
    assert note.startswith(f"t.csv, line {line}: ") and remark in note


@pytest.mark.parametrize(
    "text",
    [
        'k,n\n"x" ,1\n "a "" b" , 2\n',
        'n,k,m\n1,"a\nb",2\n',
        'n;k\n1;a,"b"c\n',
        "n,m\n1,2\n# so far\n3,4e+005\n",
    ],
    ids=range(4),
)
def test_sound_quotes_and_comments_get_no_note(convert, text):
    assert convert(text, "--json").json["notes"] == []


def test_a_hash_within_text_begins_no_comment(convert):
    table = stored(convert("n,s\n1,Flat 3 # b\n2,x\n3, 4 # far\n"))
    assert plain(table["s"]) == ["Flat 3 # b", "x", "4"]


def test_lists_of_numbers_do_not_make_spaces_the_delimiter(convert):
    result = convert("n,tags\n1,3 4\n2,5 6\n")
    assert (plain(stored(result)), result.err) == ([(1, "3 4"), (2, "5 6")], "")


def test_names_are_filled_in_and_made_distinct(convert):
    assert stored(convert(",a,a,b/c\n0,1,2,3\n1,4,5,6\n")).dtype.names == ("f0", "a", "a_2", "b/c")


def test_a_message_cannot_act_on_the_terminal(convert):
    result = convert("a\x1b[2J,b\n1,1\n2,2\n\x1b]0;x\x07,3\n")
    assert "makes the column" in result.err
    assert not {"\x1b", "\x07"} & set(result.out + result.err)


def exported(values, name, *options):
    with h5bind.File("out.h5", "w") as file:
        file["values"] = values
    assert h5bind_command("convert", "out.h5", name, "--force", *options).status == 0
    with open(name, "rb") as file:
        return file.read()


@pytest.mark.parametrize("name", ["t.csv", "t.tsv", "t.txt"])
@pytest.mark.parametrize("dtype", ["f2", "f4", ">f8"])
def test_floats_survive_a_round_trip(convert, name, dtype):
    values = np.frombuffer(np.random.default_rng(0).bytes(4800), dtype).reshape(-1, 3).copy()
    values[np.isnan(values)] = np.nan
    values[:2] = [[np.nan, np.inf, -np.inf], [-0.0, 1.125, 0.1]]
    back = stored(convert(exported(values, name), name=name))
    assert back.astype(dtype).tobytes() == values.tobytes()


@settings(max_examples=60)
@given(
    texts=st.lists(st.text("aé=+-@'\",;|# \t\r\n1.", max_size=6), min_size=1, max_size=4),
    name=st.sampled_from(["t.csv", "t.tsv", "t.txt"]),
)
def test_text_survives_a_round_trip(convert, texts, name):
    dtype = np.dtype([("text", h5bind.string_dtype()), ("n", "i8")])
    rows = [(text, -n) for n, text in enumerate(texts)]
    content = exported(np.array(rows, dtype), name)
    assert plain(stored(convert(content, "--text", "text", name=name))) == rows


def test_a_lone_column_with_spaces_comes_back(convert):
    records = np.array([("Room 1",), ("Room 2",)], [("room name", h5bind.string_dtype())])
    table = stored(convert(exported(records, "t.csv")))
    assert (table.dtype.names, plain(table)) == (("room name",), plain(records))


def test_packed_values_are_exported_with_a_note(convert):
    with h5bind.File("t.h5", "w") as file:
        file.create_dataset("heat", data=[215]).attrs["scale_factor"] = 0.1
    for name in "t.csv", "t.npy", "t.npz":
        assert "without applying its scale_factor" in h5bind_command("convert", "t.h5", name).err


def test_external_storage_is_not_replaced_by_its_export(convert, tmp_path):
    with h5bind.File("t.h5", "w") as file:
        file.create_dataset("d", data=np.int8([1, 2]), external=[("t.dat", 0, 2)])
    assert "external storage of /d" in error_of(
        h5bind_command("convert", "t.h5", "t.dat", "--force")
    )
    assert (tmp_path / "t.dat").read_bytes() == b"\1\2"


def test_durations_stay_one_column(convert):
    assert exported(np.array([5], "m8[ms]"), "t.csv") == b'"5 milliseconds"\n'


def test_exported_text_is_no_formula(convert):
    texts = ["=1+1", "+1", "-2+3", "@SUM(A1)", "\t=1", " =1", "x;=1"]
    dtype = np.dtype([("=name", h5bind.string_dtype()), ("n", "i4")])
    content = exported(np.array([(text, -1) for text in texts], dtype), "t.csv").decode()
    assert list(csv.reader(content.splitlines())) == [
        ["'=name", "n"],
        *([f"'{text}", "-1"] for text in texts[:-1]),
        ["x;=1", "-1"],
    ]
    assert '"x;=1"' in content  # for a spreadsheet that splits at semicolons


def test_a_table_can_be_exported_with_decimal_commas(convert):
    assert exported([[1.5, -2.0]], "t.csv", "--decimal", ",", "--delimiter", ";") == b"1,5;-2,0\n"


def test_nested_records_become_columns(convert):
    dtype = np.dtype(
        [("at", [("x", "f4"), ("y", "i2")]), ("v", "u1", 2), ("raw", "V2"), ("s", "S3")]
    )
    records = np.array([((0.5, -2), (3, 4), b",\n", b"abc")], dtype)
    assert exported(records, "t.csv") == b"at.x,at.y,v[0],v[1],raw,s\n0.5,-2,3,4,0x2c0a,abc\n"


def test_a_note_in_the_first_cell_does_not_make_a_header(convert):
    assert "could be names or data" in error_of(convert("about 1.5,2.25,3\n4.5,5,6.75\n7,8,9\n"))
    assert stored(convert("nm,400,410\n4.5,5,6.75\n7,8,9\n")).dtype.names == ("nm", "400", "410")


@pytest.mark.parametrize(
    ("cell", "missing"),
    [
        ("-999.00", "-999"),
        ("-9.99e+02", "-999"),
        ("-999,0", "-999"),
        ("-99,90", "-99,9"),
        ("-99,90", "-99.9"),
        ("-999", "-999.0"),
        ("1.0E+20", "1e20"),
    ],
)
def test_a_missing_number_is_found_however_it_is_spelled(convert, cell, missing):
    result = convert(f"a;b\n1;{cell}\n2;-998\n", f"--missing={missing}")
    assert plain(stored(result)) == [(1, None), (2, -998)]


def test_a_missing_number_with_thousands_is_not_taken_for_decimals(convert):
    result = convert("a;b\n1;9.999\n2;9,999\n3;0,5\n", "--missing", "9.999")
    assert plain(stored(result)) == [(1, None), (2, 9.999), (3, 0.5)]


def test_lines_to_skip_cannot_run_backwards(convert):
    assert "'3-2' ends before it begins" in error_of(convert(CLEAN, "--skip", "3-2"))


def test_the_type_is_named_as_tree_names_it(convert):
    (dataset,) = convert("n,word\n1,a\n", "--json").json["datasets"]
    assert dataset["type"] == "{n: int64, word: string}"
    assert dataset["type"] == h5bind_command("tree", "t.h5", "data", "--json").json[0]["type"]


def test_columns_that_are_read_as_complex_get_a_note(convert):
    result = convert("r,i\n17.5,16.25\n")
    assert "complex" in result.err and stored(result).tolist() == [17.5 + 16.25j]


@pytest.mark.parametrize("name", ["t.csv", "t.tsv", "t.txt"])
def test_line_ends_within_text_and_rows_of_empty_text_come_back(convert, name):
    rows = [("", ""), ("x\r\ny", "p\rq"), ("", ""), ("\ufeffc", " d\n"), ("", "")]
    records = np.array(rows, [(field, h5bind.string_dtype()) for field in "ab"])
    assert plain(stored(convert(exported(records, name), "--header", "1", name=name))) == rows
    grid = np.array(rows, h5bind.string_dtype())
    back = stored(convert(exported(grid, name), "--header", "none", name=name))
    assert plain(back) == list(map(list, rows))


def test_a_title_that_is_padded_with_quoted_cells_is_no_row(convert):
    assert plain(stored(convert('"Rain",""\n"",""\n"day","mm"\n"1","2"\n"3","4"\n'))) == [
        (1, 2),
        (3, 4),
    ]


# ---- Encodings ----


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "t,temp °C\n1,2\n",
        "a,n\nZürich,12\n",
        "n,price €\r\n1,80\r\n2,366.96\r\n",
        "name,ID,±,Größe\nÄB-12,423,54,1\n",
        "# coding: cp1252\na,b\né,1\n",
        "BMI,Größe\n21,180\n",
    ],
    ids=range(6),
)
def test_small_tables_are_not_taken_for_another_encoding(convert, text, encoding):
    header, *rows = csv.reader(line for line in text.splitlines() if line[0] != "#")
    result = convert(text.encode(encoding), "--text", header[0])
    table = stored(result)
    assert list(table.dtype.names) == header
    assert plain(table[header[0]]) == [row[0] for row in rows]
    assert ("read as cp1252; --encoding" in result.err) == (encoding == "cp1252")


def test_valid_utf8_is_never_taken_for_cp1252(tmp_path):
    rng, path = random.Random(0), tmp_path / "t.csv"
    for _ in range(300):
        path.write_text("".join(rng.choices("é°µ€±ÄÉß’–東😀aB1,;#\x1b\n", k=8)), "utf-8")
        encoding = TextFile(str(path), TableOptions(), pytest.fail).encoding
        assert path.read_text(encoding) == path.read_text("utf-8")


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le"])
@pytest.mark.parametrize("word", ["Oslo", "Köln", "東京"])
def test_wide_text_needs_no_mark(convert, encoding, word):
    content = f"a,n\n{word},1\n".encode(encoding)
    for options in [], ["--encoding", encoding]:
        assert plain(stored(convert(content, *options))) == [(word, 1)]
    assert "see --encoding" in error_of(convert(content, "--encoding", "utf-8"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "utf-32", "cp1252"])
@pytest.mark.parametrize("shift", range(3))
def test_the_encoding_is_judged_on_whole_characters_however_late(convert, encoding, shift):
    word = "éè" if encoding == "cp1252" else "é東😀"
    words = ["x" * (70_000 + shift), word * 15_000]
    table = stored(convert(f"a,n\n{words[0]},1\n{words[1]},2\n".encode(encoding)))
    assert plain(table["a"]) == words


def test_other_encodings_need_the_option(convert):
    content = "a,n\nМосква,1\n".encode("cp1251")
    assert "read as cp1252; --encoding chooses another" in convert(content).err
    assert plain(stored(convert(content, "--encoding", "cp1251"))) == [("Москва", 1)]
    assert "line 2: this is not text in utf-8" in error_of(convert(content, "--encoding", "utf-8"))
    assert "see --encoding" in error_of(convert("a,n\n東京、大阪,1\n".encode("shift-jis")))


# ---- Times ----


@pytest.mark.parametrize(
    ("cells", "options", "unit", "times"),
    [
        ("2024-01-31||NaT|NA", [], "D", ["2024-01-31", "NaT", "NaT", "NaT"]),
        ("2024-01-31|2024-02-01 10:30", [], "s", ["2024-01-31", "2024-02-01T10:30"]),
        ("2024-01-31T10:00:00.5Z", [], "ms", ["2024-01-31T10:00:00.5"]),
        ("2024-01-31T00:30:00.0001+01:00", [], "us", ["2024-01-30T23:30:00.0001"]),
        ("2024-01-31 10:00:00.123456789", [], "ns", ["2024-01-31T10:00:00.123456789"]),
        ("01/02/2024|9/3/2024", ["--time-format", "%d/%m/%Y"], "D", ["2024-02-01", "2024-03-09"]),
        ("20240131 1:05 PM", ["--time-format", "%Y%m%d %I:%M %p"], "s", ["2024-01-31T13:05"]),
    ],
)
def test_dates_can_be_asked_for_as_times(convert, cells, options, unit, times):
    text = "n,at\n" + "".join(f"1,{cell}\n" for cell in cells.split("|"))
    result = convert(text, "--time", "at", *options)
    column = stored(result)["at"]
    assert (column.dtype, result.err) == (f"M8[{unit}]", "")
    assert np.array_equal(column, np.array(times, column.dtype), equal_nan=True)
    assert np.array_equal(
        stored(convert(exported(stored(result), "t.txt"), "--time", "at", name="t.txt"))["at"],
        column,
        equal_nan=True,
    )


@pytest.mark.parametrize(
    "cell", ["01/02/2024", "2024-02-30", "20240131", "now", "1500-01-01 00:00:00.000000001"]
)
def test_what_is_no_time_is_refused_with_its_line(convert, cell):
    text = f"n,at\n1,2024-01-01\n2,2024-01-02\n3,{cell}\n4,2024-01-04\n"
    message = error_of(convert(text, "--time", "at"))
    assert message.startswith(f"t.csv, line 4: '{cell}'") and "--time-format" in message


def test_a_time_format_that_repeats_a_field_is_named(convert):
    options = ["--time", "at", "--time-format", "%Y-%m-%d %H:%m"]
    message = error_of(convert("n,at\n1,2024-01-02 10:11\n", *options))
    assert message.startswith("t.csv, line 2: ") and "%H:%m: see --time-format" in message


def test_times_of_two_units_do_not_share_a_plain_array(convert):
    table = stored(convert("2024-01-31,2024-01-31T10:30\n", "--time", "f0", "--time", "f1"))
    assert str(table["f1"][0]) == "2024-01-31T10:30:00"


# ---- Pieces that NumPy reads ----

KINDS = [
    ["1", "20", "0"],
    ["-3", "4"],
    ["1.5", "-0.25", "3", "1e-05"],
    ["1.234", "56.789"],
    ["1,5", "2,25"],
    [str(2**60), str(2**60 + 1)],
    ["true", "FALSE"],
    ["Oslo", "São Paulo", "a,b", 'say "x"', "'=1", ""],
    ["2", "", "NA"],
]
ODD_CELLS = ["007", "-1", "0.5", "", "-999", "x", " x", "1 000", "a\nb", "#x", str(2**63), "1D+2"]
ODD_CELLS += ["a\xa0b", "1e400"]
ODD_LINES = [
    "",
    " ",
    "\f",
    '"","","",""',
    '1, "2",3',
    "1,2,3,",
    ",,",
    "# note",
    "a,b,c",
    "1,2,3,4",
    "1",
    '1,2,"x',
    "1,2,3 # far",
]
OPTIONS = [[], [], ["--missing=-999"], ["--fill=-1"], ["--decimal=,"], ["--skip=9-11"], ["--pad"]]


def test_numpy_and_the_reader_of_records_agree(convert, monkeypatch):
    answers = []
    read_by_numpy = text_rows._read_by_numpy

    def outcome(text, options, may_use_numpy):
        def spy(*arguments):
            block = read_by_numpy(*arguments) if may_use_numpy else None
            answers.append(block is not None)
            return block

        monkeypatch.setattr(text_rows, "_read_by_numpy", spy)
        result = convert(text, *options, name="t.txt")
        # Whether a column was mostly numbers is judged on the pieces that were watched.
        notes = [it for it in result.err.splitlines() if "makes the column" not in it]
        return result.out, notes, result.status or plain(stored(result))

    for seed in range(120):
        rng = random.Random(seed)
        delimiter, kinds = rng.choice(",,;\t "), rng.choices(KINDS, k=3)
        rows = [["a", "b", "c"]] + [[rng.choice(kind) for kind in kinds] for _ in range(30)]
        rows[rng.randrange(10, 31)][rng.randrange(3)] = rng.choice(ODD_CELLS)
        stream = io.StringIO()
        quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        csv.writer(stream, delimiter=delimiter, quoting=quoting).writerows(rows)
        lines = stream.getvalue().split("\r\n")
        if rng.random() < 0.3:
            lines.insert(rng.randrange(10, 31), rng.choice(ODD_LINES).replace(",", delimiter))
        text, options = rng.choice(["\n", "\r\n", "\r"]).join(lines), rng.choice(OPTIONS)
        monkeypatch.setattr(text_rows, "PIECE", rng.choice([1, 50]))
        assert outcome(text, options, True) == outcome(text, options, False), seed
    assert sum(answers) > 500


@pytest.mark.parametrize(
    ("usual", "late", "kind", "is_noted"),
    [
        (10, "01", "O", False),
        (10**18, 93 * 10**17, "u", False),
        (10**15, 2**53 + 1, "i", False),
        (1.5, 2**53 + 1, "f", True),
    ],
)
def test_a_late_cell_is_told_from_those_of_its_length(
    convert, monkeypatch, usual, late, kind, is_noted
):
    monkeypatch.setattr(text_rows, "PIECE", 50)
    result = convert("a,b\n" + f"{usual},1\n" * 40 + f"{late},1\n" + f"{usual},1\n" * 40)
    column = stored(result)["a"]
    assert (column.dtype.kind, plain(column)[40]) == (kind, float(late) if kind == "f" else late)
    assert ("line 42: " in result.err) == is_noted


def test_times_are_checked_and_refined_in_every_piece(convert, monkeypatch):
    monkeypatch.setattr(text_rows, "PIECE", 30)
    text = "at,n\n" + "2024-01-31,1\n" * 20 + "{},2\n" + "2024-01-31,1\n" * 20
    column = stored(convert(text.format("2024-02-01 00:00:01"), "--time", "at"))["at"]
    assert [str(column[n]) for n in (19, 20)] == ["2024-01-31T00:00:00", "2024-02-01T00:00:01"]
    assert "line 22: '2024-13-01'" in error_of(convert(text.format("2024-13-01"), "--time", "at"))


def test_long_texts_are_not_kept_in_memory(convert, tmp_path, monkeypatch):
    monkeypatch.setattr(text_rows, "PIECE", 1 << 16)
    with open("t.csv", "w") as file:
        file.writelines(f"{n},{'x' * (20_000 + n)}\n" for n in range(2000))
    tracemalloc.start()
    try:
        assert h5bind_command("convert", "t.csv", "t.h5").status == 0
        assert tracemalloc.get_traced_memory()[1] < (tmp_path / "t.csv").stat().st_size / 2
    finally:
        tracemalloc.stop()


def test_text_needs_neither_pyarrow_nor_pandas(convert, monkeypatch):
    for package in ("pyarrow", "pandas"):
        monkeypatch.setitem(sys.modules, package, None)
    table = stored(convert("a,b\n" + "1,x\n" * 70_000))
    assert (len(table), plain(table[-1:])) == (70_000, [(1, "x")])


def test_digits_of_another_script_among_numbers_get_a_note(convert):
    assert "'３' makes the column 'a' text" in convert("a,b\n1,1\n３,1\n5,1\n").err
