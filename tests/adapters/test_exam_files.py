import hashlib
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from fortranformat import FortranRecordReader
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from irt_adapters.exams import Codes, ExamFormat, Key, MissingRules, RawResponses, read_exam, write_exam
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
    assert exam.rejects["id"].to_list() == ["001", "900", "901", "902", "000", "001", "", "Jé"]
    assert exam.rejects["rule"][:5].to_list() == [
        "conflicting_records",
        "unknown_response",
        "short_line",
        "shifted_line",
        "repeated_record",
    ]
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
    assert exam.counts == (10, 2, 6, 2)
    assert exam.rejects.drop("reason").rows() == [
        (3, "b", "conflicting_records", "b,x,1\nb,x,0"),
        (7, "c", "malformed_row", "c,x,1\nc,y"),
        (9, "d", "empty_item", "d,,1\nd,x,1"),
    ]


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


@pytest.mark.parametrize("codes", [Codes(), Codes(omitted="8")])
def test_sat12_scores_as_in_r(shared, codes):
    data = shared / "reference/data"
    exam = read_exam(data / "sat12_raw.csv", ExamFormat(key=data / "sat12_key.csv", codes=codes))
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


SCORES = np.random.default_rng(1).integers(0, 2, (40, 5))
ITEMS = "q1,q2,q3,q4,q5"


def table_of(header, row):
    return (
        "\n".join([header, *(",".join(map(str, row(n, list(own)))) for n, own in enumerate(SCORES))]) + "\n"
    )


@pytest.mark.parametrize(
    ("header", "row", "warned"),
    [
        (f"Student ID,{ITEMS}", lambda n, own: [n, *own], False),
        (f"Unnamed: 0,id,{ITEMS}", lambda n, own: [n + 5, n, *own], False),
        (f"id,Name,sex,age,{ITEMS}", lambda n, own: [n, "Ann", n % 2, 14 + n % 3, *own], True),
        (f"id,{ITEMS},Total", lambda n, own: [n, *own, sum(own)], True),
        (f"id,{ITEMS},Punkte", lambda n, own: [n, *own, sum(own)], True),
    ],
)
def test_columns_that_describe_the_examinee_are_not_items(read, header, row, warned):
    exam = read(table_of(header, row))
    assert (exam.ids[3], dense(exam.for_scoring()), bool(exam.warnings)) == ("3", SCORES.tolist(), warned)


def test_a_column_with_a_key_is_an_item_whatever_its_name(read):
    exam = read("id,age,x,y,booklet\n1,A,B,C,7\n", key="Question,Answer\nage,A\nx,A\ny,C\n")
    assert (dense(exam.for_scoring()), exam.forms.to_list()) == ([[1, 0, 1]], ["7"])


def test_a_repeated_header_is_skipped_and_a_changed_one_stops_the_run(read):
    exam = read(WIDE + "id,q1,q2,q3\n009,1,1,1\n")
    assert (len(exam.ids), exam.counts) == (3, (5, 3, 0, 2))
    with pytest.raises(InputError, match="line 4: a second header"):
        read(WIDE + "id,q2,q1,q3\n009,1,0,1\n")


def test_without_ids_an_empty_record_keeps_its_place(read):
    expected = [[1, 0], [-1, -1], [1, 1]]
    assert dense(read("q1,q2\n1,0\n,\n1,1\n,\n").for_scoring()) == expected
    assert dense(read("10\n  \n11\n\n", format="(2I1)").for_scoring()) == expected


def test_a_long_table_without_a_key_is_read_from_its_scores(read):
    content = "person,item_id,response,score\n1,x,2,1\n1,y,3,0\n"
    assert dense(read(content).for_scoring()) == [[1, 0]]
    assert dense(read(content, key="item,key\nx,1\ny,3\n").for_scoring()) == [[0, 1]]


def test_a_slip_of_the_finger_is_rejected_but_a_rare_top_score_is_kept(read):
    exam = read(table_of(f"id,{ITEMS}", lambda n, own: [n, *own[:4], {1: 11, 2: 3}.get(n, own[4] + n % 2)]))
    assert (exam.rejects["id"].to_list(), exam.for_scoring().max()) == (["1"], 3)


def test_a_malformed_row_keeps_its_id(read):
    assert read(WIDE + '"Lee, ""Al""",1\n').rejects["id"].to_list() == ['Lee, "Al"']


@given(
    st.lists(
        st.lists(st.sampled_from(["", "0", "1", "2", " ", '"1"', "01", "NA"]), min_size=3, max_size=3),
        min_size=1,
        max_size=6,
    )
)
def test_short_and_long_cells_read_alike_in_any_block(tmp_path_factory, rows):
    path = tmp_path_factory.mktemp("cells") / "exam.csv"
    path.write_text("q1,id,q2,q3\n" + "".join(f'{a},"p,{n}",{b},{c}\n' for n, (a, b, c) in enumerate(rows)))
    expected = [[-1 if cell in ("", " ", "NA") else int(cell.strip('"')) for cell in row] for row in rows]
    for size in (8, 1 << 22):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(text_files, "_BLOCK_CHARACTERS", size)
            assert dense(read_exam(path).for_scoring()) == expected


@pytest.mark.parametrize("used", [3, 40])
def test_counts_equal_a_plain_tally(used):
    cells = np.random.default_rng(0).integers(0, used, (3000, 700), np.uint8)
    cells[-1, -1] = 49
    raw = RawResponses(tuple(map(str, range(50))), cells, tuple(map(str, range(700))))
    assert raw.counts.tolist() == [np.bincount(column, minlength=50).tolist() for column in cells.T]


def test_an_unlisted_8_is_an_omit_only_where_it_is_scattered(read):
    key = "item,key\n" + "".join(f"q{n},1\n" for n in range(1, 6))
    exam = read(
        table_of(f"id,{ITEMS}", lambda n, own: [n, *(8 if j == n else 2 - x for j, x in enumerate(own))]),
        key=key,
    )
    assert ("8" in exam.codes.omitted, len(exam.ids), len(exam.warnings)) == (True, 40, 1)
    with pytest.raises(InputError, match=r"responses\.codes\.omitted=8"):
        read(table_of(f"id,{ITEMS}", lambda n, own: [n, 1, 2, *[8 if n < 4 else 3] * 3]), key=key)


def test_keyed_blanks_in_blocks_draw_a_warning(read):
    content = "".join(f"{n:02}A{'   ' if n % 2 else 'ABC'}D\n" for n in range(20))
    assert "in blocks" in read(content, key="K AABCD", format="(A2,5A1)").warnings[0]


@pytest.mark.parametrize("key", ["ABD\n", "KEYABD  9\n", "item\tkey\nx\tA\ny\tB\nz\tD\n"])
def test_keys_beside_fixed_width(read, key):
    assert dense(read("001ABC\n", key=key, format="(A3,3A1)").for_scoring()) == [[1, 1, 0]]


def test_a_shifted_key_stops_the_run(read):
    with pytest.raises(InputError, match="seems shifted"):
        read("001ABC\n", key="KEY1ABC\n", format="(A3,3A1)")


@pytest.mark.parametrize("damaged", ["9991101", "999110110"])
def test_a_line_shifted_into_a_following_field_is_rejected(read, damaged):
    exam = read("".join(f"{n:03}{n % 8:03b}10\n" for n in range(20)) + damaged + "\n", format="(A3,3A1,2X)")
    assert exam.rejects.select("id", "rule").rows() == [("999", "shifted_line")]


def test_short_lines_are_trimmed_only_where_the_file_shows_blanks(read):
    whole = "".join(f"{n:02}ABCDAB\n" for n in range(40))
    gaps, short = "50A CDAB\n51AB DAB\n", "60ABCDA\n61ABCD\n62ABCDA\n"
    options = {"key": "K ABCDAB", "format": "(A2,6A1)"}
    assert read(whole + short, **options).rejects["id"].to_list() == ["60", "61", "62"]
    exam = read(whole + gaps + short + "70A\n71ABCDA", **options)
    assert exam.rejects.select("id", "rule").rows() == [("70", "short_line"), ("71", "short_line")]
    assert (dense(exam.for_scoring())[-2], len(exam.warnings)) == ([1, 1, 1, 1, 0, 0], 1)
    listed = read(whole + short + "70A\n", codes=Codes(omitted=""), **options)
    assert (len(listed.ids), listed.warnings) == (44, ())


def test_a_rejected_record_of_several_lines_is_one_row(read):
    exam = read("01\n10\n02\n1?\n03\n01\n", format="(A2/2I1)")
    assert exam.rejects.drop("reason").rows() == [(3, "02", "unknown_response", "02\n1?")]
    assert exam.counts == (6, 4, 2, 0)


FORMS = """
id = { start = 1, width = 2 }
form = { start = 3, width = 2 }
responses = { start = 5, count = 4 }
forms.1 = { items = ["x", "y", "z"], key = "ABC" }
forms.2 = { items = ["w", "z", "y", "v"], key = ["A|D", "C", "D", "-"] }
forms.3 = { items = ["unseen"], key = "A" }
"""
PAPERS = "a  1ABC\nb 02DCB2\nc  9ABC\nd  1A  \ne  2  D0\nf  1ABCD\ng  1BBB\nh  2 C  \n"


def test_each_form_has_its_own_items_and_key(read):
    exam = read(PAPERS, layout=FORMS)
    assert exam.item_names == ("x", "y", "z", "w", "v")
    assert (exam.ids.to_list(), exam.forms.to_list()) == (list("abdegh"), list("121212"))
    assert dense(exam.for_scoring())[:4] == [
        [1, 1, 1, -1, -1],
        [-1, 0, 1, 1, 2],
        [1, 0, 0, -1, -1],
        [-1, 1, 0, 0, 0],
    ]
    assert exam.rejects.select("id", "rule").rows() == [("c", "unknown_form"), ("f", "shifted_line")]
    second = exam.by_form()["2"]
    assert (second.item_names, second.key.answers["y"]) == (("w", "z", "y", "v"), ("D",))
    assert dense(second.for_scoring())[:2] == [[1, 1, 0, 2], [0, 0, 1, 0]]
    assert read(PAPERS, layout=FORMS, ignore="x").item_names == ("y", "z", "w", "v")


def test_trailing_omits_follow_the_order_of_the_form(read):
    scores = read(PAPERS, layout=FORMS).for_calibration(MissingRules(trailing_omits_not_reached=True))
    assert dense(scores)[-1] == [-1, -1, 1, 0, -1]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"ABC"', '"AB"', "3 items but 2 keys"),
        (', key = "ABC"', "", "some forms have a key"),
        ("count = 4", "count = 3", "longest form"),
        ('["x", "y"', '["x", "Y"', "letter case"),
        ("form = { start = 3, width = 2 }", "", "told from the others"),
        ("start = 3, width = 2", "start = 3, width = 1", "no record has one of the form codes"),
    ],
)
def test_faulty_forms_are_refused(read, old, new, message):
    with pytest.raises(InputError, match=message):
        read(PAPERS, layout=FORMS.replace(old, new))


def test_line_numbers_called_id_are_not_taken_for_examinees(read):
    content = "id,student_id,item,response\n" + "".join(
        f"{n},s{n // 4},q{n % 4},{n % 2}\n" for n in range(12)
    )
    with pytest.raises(InputError, match=r"responses\.id=student_id"):
        read(content)
    assert read(content, id="student_id").ids.to_list() == ["s0", "s1", "s2"]


def test_groups_match_in_any_letter_case_and_unused_weights_draw_a_warning(read):
    exam = read("id,group,weight,q\n1,Aus,1,0\n2,TWN,1,1\n3,AUS ,2,1\n", group="group")
    assert exam.groups.to_list() == ["Aus", "TWN", "Aus"]
    assert "--weight weight" in exam.warnings[0]
