import hashlib
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from fortranformat import FortranRecordReader
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from irt_adapters.exams import Codes, ExamFormat, Key, MissingRules, read_exam, write_exam
from irt_adapters.exams.fortran import compile_format
from irt_adapters.tables import text as text_files
from irt_adapters.tables import write_table
from irt_core import CREDITED_OMIT, InputError, Items, SparseResponses

WIDE = "id,q1,q2,q3\n007,1,0,\n008,0,1,1\n"
SHEETS = [f"{n:03}{'ABCD'[n % 4]}{'ABCD'[n % 3]}C{'AD'[n % 2]}" for n in range(40)]


@pytest.fixture
def read(tmp_path):
    def read(content, key=None, layout=None, **options):
        (tmp_path / "exam").write_bytes(content if isinstance(content, bytes) else content.encode())
        if key:
            options["key"] = tmp_path / ("key.csv" if "," in key else "key.txt")
            options["key"].write_text(key)
        if layout:
            options["layout"] = tmp_path / "layout.toml"
            options["layout"].write_text(layout)
        return read_exam(tmp_path / "exam", ExamFormat(**options))

    return read


def dense(scores):
    return (scores.to_dense() if isinstance(scores, SparseResponses) else scores).tolist()


descriptors = st.recursive(
    st.sampled_from(["A1", "3A2", "2X", "T7", "TL3", "TR2", "2A1,/,A3"]),
    lambda inner: st.builds(
        lambda n, parts: f"{n}({','.join(parts)})", st.integers(1, 2), st.lists(inner, min_size=1, max_size=3)
    ),
    max_leaves=5,
)


@given(st.lists(descriptors, max_size=3))
def test_formats_read_the_columns_that_fortran_reads(parts):
    text = f"({','.join([*parts, 'A1'])})"
    layout = compile_format(text, id=False)
    lines = [
        "".join(chr(0x4E00 + 600 * (row % 30) + k) for k in range(600)) for row in range(len(layout.extents))
    ]
    assert [lines[f.line][f.start : f.end] for f in layout.responses] == FortranRecordReader(text).read(
        "\n".join(lines)
    )


@pytest.mark.parametrize(
    "text",
    ["(6A1", "6A1)", "(0A1)", "(6A1 45A1)", "(4X)", "(E9.2)", "(999(999(999A1)))", "(" * 99, "(T999999,A1)"],
)
def test_bad_formats_are_refused(text):
    with pytest.raises(InputError, match="format"):
        compile_format(text)


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + WIDE.replace("\n", "\r\n") + "\x1a",
        WIDE.replace("\n", "\r"),
        "Results, June\n\n ID ;q1;q2;q3;\n007;1,0;0,0;NA;\n;;;;\n008;0;1;1;\n",
        'Title,,,\n"id","q1","q2","q3"\n"007", 1.0,0,#N/A\n"008",0,1,1,,\n',
        "id\tweight\tq1\tq2\tGroup\tq3\n007\t1\t1\t0\t1\t\n008\t0\t0\t1\t0\t1\n",
        "id,item,response\n007,q1,1\n008,Q2,1\n007,q2,0\n008,q3,1\n008,q1,0\n",
    ],
)
def test_tables_as_people_save_them(read, content):
    exam = read(content)
    assert exam.ids.to_list() == ["007", "008"]
    assert dense(exam.for_scoring()) == [[1, 0, -1], [0, 1, 1]]
    assert exam.rejects.is_empty()
    assert exam.sha256 == hashlib.sha256(content.encode()).hexdigest()


def test_the_three_ways_of_not_answering_stay_distinct(read):
    codes = Codes(not_reached="n", not_presented="9")
    exam = read("1 a*.N9\n2 BA  9\n", key="K AAAAA\n   B", format="(A1,1X,5A1)", codes=codes)
    assert dense(exam.for_calibration()) == [[1, 0, 0, -1, -1], [0, 1, 0, 0, -1]]
    assert dense(exam.for_scoring())[0] == [1, 0, 0, 0, -1]
    assert dense(exam.for_scoring(MissingRules("credit")))[0] == [1, 0, CREDITED_OMIT, 0, -1]
    assert dense(exam.for_calibration(MissingRules(trailing_omits_not_reached=True)))[1] == [0, 1, -1, -1, -1]
    assert exam.key.answers["item2"] == ("A", "B")
    corrected = replace(exam, key=Key(dict.fromkeys(exam.item_names, ("b",))))
    assert dense(corrected.for_scoring())[1][:2] == [1, 0]


@pytest.mark.parametrize("block", [16, 1 << 22])
def test_faulty_records_are_rejected_and_the_counts_reconcile(read, monkeypatch, block):
    monkeypatch.setattr(text_files, "_BLOCK_CHARACTERS", block)
    extra = ["", "900A?CD", "901AB", "902AABCD", SHEETS[0], "001DDDD", "   ABCD", "Jé ABC"]
    exam = read("\n".join(SHEETS + extra), key="KEYABCD", format="(3A1,4A1)", max_rejected=0.5)
    assert exam.counts == (48, 39, 8, 1)
    assert exam.rejects["line"].to_list() == [2, *range(42, 49)]
    assert exam.rejects["text"].to_list() == [SHEETS[1], *extra[1:]]
    causes = ["different", "'?'", "ends at", "runs on", "repeats line 1", "different", "empty", "accented"]
    assert all(cause in reason for cause, reason in zip(causes, exam.rejects["reason"], strict=True))
    assert exam.for_scoring()[:, 0].sum() == 10


@pytest.mark.parametrize("text", ["(3A1,3A1)", "(3A1,5A1)", "(2A1,4A1)", "(4A1,4A1)"])
def test_a_wrong_layout_stops_the_run_under_a_ruler(read, text):
    with pytest.raises(InputError, match=r"(?s)line \d+.*\n1234567"):
        read("\n".join(f"{n:03}{n % 16:04b}" for n in range(40)), format=text)


def test_records_of_several_lines_with_group_and_weight(read):
    exam = read("01 x 125\n1 0\n\n02 y 2.5\n011\n", format="(A2,1X,A1,F4.1/3I1)", group="g", weight="w")
    assert (exam.groups.to_list(), exam.weights.tolist(), exam.lines.tolist()) == (
        ["x", "y"],
        [12.5, 2.5],
        [1, 4],
    )
    assert dense(exam.for_scoring()) == [[1, -1, 0], [0, 1, 1]]
    assert exam.counts == (5, 4, 0, 1)


def test_columns_count_characters_in_the_stated_encoding(read):
    content = "José10\nAnna01\n"
    for encoding in ("utf-8", "latin-1"):
        exam = read(content.encode(encoding), format="(A4,2A1)", encoding=encoding)
        assert (exam.ids[0], dense(exam.for_scoring())) == ("José", [[1, 0], [0, 1]])
    with pytest.raises(InputError, match=r"line 1.*encoding"):
        read(content.encode("latin-1"), format="(A4,2A1)")


def test_layout_files(read):
    layout = 'id = {start = 1, width = 2}\n[responses]\nstart = 3\nwidth = 2\nitems = ["x", "y"]\n'
    exam = read("a  0 2\nb 01 1\n", layout=layout)
    assert (exam.item_names, dense(exam.for_scoring())) == (("x", "y"), [[0, 2], [1, 1]])
    with pytest.raises(InputError, match=r"id\.begin is not a known key"):
        read("a  0 2\n", layout=layout.replace("{start", "{begin"))


@pytest.mark.parametrize(
    "key", ["Item,Key,note\nq2,b|c,x\nQ1,A,y\nq3,-,z\n", "id,q1,q2,q3\nKEY,A,B,-\n,,C,\n"]
)
def test_key_tables(read, key):
    assert dense(read("id,q1,q2,q3\n1,a,C,2\n2,B,,0\n", key=key).for_scoring()) == [[1, 1, 2], [0, -1, 0]]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ("0 1 9", "q has '9'"),
        ("0 1 99", "q has '99'"),
        ("0 0.5 1", r"q has the score 0\.5.*score map"),
        ("1 2 3", "start at 0"),
    ],
)
def test_doubtful_scores_stop_the_run_until_they_are_explained(read, values, message):
    content = "id,q\n" + "".join(f"{n},{value}\n" for n, value in enumerate(values.split() * 5))
    with pytest.raises(InputError, match=message):
        read(content)
    exam = read(content, codes=Codes(score_map={value: n for n, value in enumerate(values.split())}))
    assert exam.for_scoring()[:3, 0].tolist() == [0, 1, 2]


def test_one_faulty_line_of_a_long_table_rejects_its_examinee(read):
    exam = read("id,item,response\na,x,1\nb,x,1\na,y,0\nb,x,0\na,y,0\nc,x,1\nc,y\nd,,1\nd,x,1\n")
    assert (exam.ids.to_list(), dense(exam.for_scoring())) == (["a"], [[1, 0]])
    assert exam.counts == (10, 2, 7, 1)


@pytest.mark.parametrize(
    "content", ["id,x,y\n1,2.5,\n2,10,o\n", "id,item,response\n1,x,2.5\n2,x,10\n2,y,o\n"]
)
def test_continuous_marks(read, content):
    exam = read(content, codes=Codes(omitted="o", mark_range=(0, 10)))
    np.testing.assert_equal(exam.for_scoring(), [[0.25, np.nan], [1, 0]])


@pytest.mark.parametrize("extra", [1, 30])
def test_alignment_by_name(read, extra):
    names = ["Q3", "q1", "q2", *(f"new{n}" for n in range(extra))]
    items = Items.of("2pl", names=names, a=1, b=0)
    assert dense(read(WIDE).aligned(items).for_scoring()) == [
        [-1, 1, 0] + [-1] * extra,
        [1, 0, 1] + [-1] * extra,
    ]
    with pytest.raises(InputError, match="no parameters for q2"):
        read(WIDE).aligned(items.select(["Q3", "q1"]))


@pytest.mark.parametrize(
    ("shape", "name"),
    [("wide", "a.csv"), ("wide", "a.parquet"), ("long", "a.csv"), ("long", "a.parquet"), ("fixed", "a.dat")],
)
@given(scores=arrays(np.int8, array_shapes(min_dims=2, max_dims=2, max_side=9), elements=st.integers(-1, 2)))
def test_written_exams_come_back(tmp_path_factory, shape, name, scores):
    scores[:, 0] = scores[:, 0].clip(0)
    items, path = Items.of("2pl", a=np.ones(scores.shape[1]), b=0), tmp_path_factory.mktemp("exam") / name
    form = write_exam(path, scores, items.names, shape)
    assert dense(read_exam(path, form).aligned(items).for_scoring()) == scores.tolist()


@given(
    st.lists(
        st.text("=+-@'\",;\n 0aé", min_size=1, max_size=5).filter(str.strip), min_size=1, unique_by=str.strip
    )
)
def test_ids_come_back_as_written_and_are_never_formulas(tmp_path_factory, ids):
    path = tmp_path_factory.mktemp("ids") / "scores.csv"
    write_table(path, pl.DataFrame({"id": ids, "q": 0}))
    assert read_exam(path).ids.to_list() == ids
    assert not pl.read_csv(path, infer_schema=False)["id"].str.contains("^[=@]|^[+-].*a").any()


@given(
    st.text('01A,;" \n\t.é', max_size=30),
    st.sampled_from(["", "id,x,y\n", "id,item,response\n"]),
    st.sampled_from([None, None, "(A1,2A1)", "(A1/2I2)"]),
)
def test_any_file_gives_an_exam_or_a_message(tmp_path_factory, body, header, text):
    path = tmp_path_factory.mktemp("any") / "exam"
    path.write_bytes((header + body).encode())
    try:
        exam = read_exam(path, ExamFormat(text))
    except InputError:
        return
    assert exam.for_scoring().shape[0] == len(exam.ids)
    assert min(exam.counts) >= 0


def test_enem_letters_are_all_accepted_and_scored(shared):
    folder = shared / "formats/enem/2015-math-fixed-width"
    exam = read_exam(folder / "responses.dat", ExamFormat("(6A1,45A1)", key=folder / "key.txt"))
    key, lines = (folder / "key.txt").read_text()[6:51], (folder / "responses.dat").read_text().splitlines()
    assert dense(exam.for_calibration()) == [
        [a == b for a, b in zip(line[6:51], key, strict=True)] for line in lines
    ]
    assert set(exam.options) == {5}


def test_sat12_scores_as_in_r(shared):
    data = shared / "reference/data"
    exam = read_exam(data / "sat12_raw.csv", ExamFormat(key=data / "sat12_key.csv", codes=Codes(omitted="8")))
    assert (
        dense(exam.for_calibration())
        == np.loadtxt(data / "sat12.csv", delimiter=",", skiprows=1)[:, 1:].tolist()
    )


def test_a_key_table_lends_its_names_only_in_a_believable_order(read):
    exam = read("1 ABC\n", key="item,key\nq1,A\nq2,B\nq10,D\n", format="(A2,3A1)")
    assert (exam.item_names, dense(exam.for_scoring())) == (("q1", "q2", "q10"), [[1, 1, 0]])
    with pytest.raises(InputError, match="alphabetically"):
        read("1 ABC\n", key="item,key\nq1,A\nq10,D\nq2,B\n", format="(A2,3A1)")


def test_summary_rows_are_not_examinees(read):
    exam = read(WIDE + "Total,1,1,1\nMean,0.5,0.5,1\n")
    assert (exam.ids.to_list(), exam.rejects["line"].to_list()) == (["007", "008"], [4, 5])


def test_options_come_from_the_key_or_the_data(read):
    rows = "".join(f"{n},{'ABCD'[n % 4]},{'AB'[n % 2]},{'AB'[n == 0]},A\n" for n in range(200))
    exam = read(
        "id,four,two,easy,stated\n" + rows, key="item,key,options\nfour,A,\ntwo,A,\neasy,A,\nstated,A,5\n"
    )
    assert exam.options.tolist() == [4, 2, 3, 5]
