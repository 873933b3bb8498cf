import pytest

from irt_adapters.score_tables import read_abilities, read_conversion, read_totals
from irt_core import InputError


@pytest.fixture
def file(tmp_path):
    def write(text):
        (tmp_path / "table.csv").write_text(text)
        return tmp_path / "table.csv"

    return write


def test_a_conversion_table_may_run_downward_with_decimal_commas(file):
    unrounded, _ = read_conversion(file("Form Y\nRaw;Scale_Score\n2;30,5\n1;20\n0;20\n"))
    assert unrounded.tolist() == [20, 20, 30.5]


def test_ids_stay_as_written_and_unknown_columns_are_not_guessed_at(file):
    found = read_abilities(file("id,Theta,se,theta_se,pv1\n007,0.5,0.3,0.3,1\n"))
    assert (found.table["id"][0], found.abilities, found.others) == ("007", ["Theta", "pv1"], ["theta_se"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("raw,scale_score\n0,1\n2,3\n", "line 3: raw is 2 where 1 is due"),
        ("raw,scale_score\n0,1\n1,\n", "line 3: a cell is empty"),
        ("raw,scale_score\n0,5\n1,3\n", "line 3: a raw score of 1 earns less"),
        ('raw,scale_score\n0,"2,114"\n1,"2,200"\n', "thousands or decimals"),
        ("form,raw,scale_score\nA,0,1\nB,1,3\n", "several forms"),
    ],
)
def test_faulty_conversion_tables(file, text, message):
    with pytest.raises(InputError, match=message):
        read_conversion(file(text))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,total\n1,3\n2,\n", "line 3: total is ''"),
        ("id,total\n1,3\n2,2.5\n", "not a whole number"),
        ("id,total\n1,3\n2,5\nMean,4\n", "summary row"),
        ("total,freq\n1,30\n2,50\n", "Call it count"),
        ('total,count\n1,"1,000"\n2,50\n', "ambiguous"),
    ],
)
def test_faulty_totals(file, text, message):
    with pytest.raises(InputError, match=message):
        read_totals(file(text), 10, None)
