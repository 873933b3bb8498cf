import threading
from dataclasses import replace

import duckdb
import polars as pl
import pytest

from irt_adapters.tables.text import sha256
from irt_adapters.warehouse.database import connect
from irt_adapters.warehouse.migrations import migrate
from irt_adapters.warehouse.runs import Run, open_warehouse
from irt_adapters.warehouse.sources import Source
from irt_core import InputError

AWKWARD = "O'Neil\"; DROP TABLE runs; --"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "store" / "warehouse.duckdb"


@pytest.fixture
def run(tmp_path):
    file = tmp_path / "night.dat"
    file.write_bytes(b"001AB\r\n\n002\xe9\x00\n003BA")
    source = Source("responses", "night.dat", file, sha256(file))
    return Run("first", AWKWARD, "1.0", True, -12.5, "{}", [source])


def scores(theta):
    # Not in the table's order of columns.
    rows = {"status": "ok", "id": ["007", AWKWARD], "se": 0.25, "theta": [theta, None], "line": [1, 4]}
    return [("scores", pl.DataFrame(rows | {"row_number": [1, 2], "file": "night.dat", "n_items": 2}))]


def store(path, run, tables):
    with open_warehouse(path) as warehouse:
        warehouse.store(run, tables)


def query(path, statement):
    with duckdb.connect(path, read_only=True) as connection:
        return connection.execute(statement).fetchall()


def everything(path):
    tables = query(path, "SELECT table_name FROM duckdb_tables()")
    return {table: sorted(query(path, f"SELECT t::text FROM {table} AS t")) for (table,) in tables}


def test_values_arrive_exactly_and_under_their_own_names(path, run):
    store(path, run, scores(0.1 + 0.2))
    assert query(path, "SELECT programme, id, theta, se FROM current_scores ORDER BY row_number") == [
        (AWKWARD, "007", 0.1 + 0.2, 0.25),
        (AWKWARD, AWKWARD, None, 0.25),
    ]


def test_a_file_is_kept_byte_for_byte_and_a_score_leads_back_to_its_line(path, run):
    store(path, run, scores(1.0))
    lines = query(path, "SELECT content FROM file_lines ORDER BY line")
    assert b"".join(line for (line,) in lines) == run.sources[0].path.read_bytes()
    joined = "SELECT content FROM current_scores JOIN file_lines USING (sha256, line) WHERE id = '007'"
    assert query(path, joined) == [(b"001AB\r\n",)]


def test_storing_a_run_again_changes_nothing(path, run):
    store(path, run, scores(1.0))
    before = everything(path)
    store(path, run, scores(1.0))
    assert everything(path) == before


def test_a_new_run_supersedes_the_old_and_an_old_one_can_return(path, run):
    store(path, run, scores(1.0))
    before = everything(path)
    store(path, replace(run, run_id="second"), scores(2.0))
    assert query(path, "SELECT max(theta), count(*) FROM current_scores") == [(2.0, 2)]
    after = everything(path)
    assert all(set(before[table]) <= set(after[table]) for table in before)
    assert after["file_lines"] == before["file_lines"]

    store(path, run, scores(1.0))
    assert query(path, "SELECT max(theta), count(*) FROM current_scores") == [(1.0, 2)]
    assert everything(path)["scores"] == after["scores"]


def test_programmes_share_a_warehouse(path, run):
    store(path, run, scores(1.0))
    store(path, replace(run, run_id="second", programme="reading"), scores(2.0))
    assert query(path, "SELECT run_id, number FROM current_runs ORDER BY 1") == [("first", 1), ("second", 1)]


def test_a_held_run_is_kept_but_never_current(path, run):
    store(path, run, scores(1.0))
    store(path, replace(run, run_id="second", passed=False), [])
    assert query(path, "SELECT run_id FROM current_runs") == [("first",)]
    assert query(path, "SELECT outcome FROM runs WHERE run_id = 'second'") == [("held",)]
    with pytest.raises(InputError, match="another outcome"):
        store(path, replace(run, run_id="second"), scores(2.0))


def test_an_interrupted_run_leaves_nothing(path, run):
    def interrupted():
        yield from scores(1.0)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        store(path, run, interrupted())
    assert [table for table, rows in everything(path).items() if rows] == ["migrations"]


def test_a_file_that_changed_since_it_was_read_is_refused(path, run):
    run.sources[0].path.write_text("001BB\n")
    with pytest.raises(InputError, match="changed during the run"):
        store(path, run, scores(1.0))
    assert query(path, "SELECT count(*) FROM file_lines") == [(0,)]


def test_two_runs_at_once_publish_once(path, run):
    threads = [threading.Thread(target=store, args=(path, run, scores(1.0))) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert query(path, "SELECT count(*) FROM publications") == [(1,)]
    assert query(path, "SELECT count(*) FROM scores") == [(2,)]


@pytest.mark.parametrize("name", ["notes.txt", "scores.csv"])
def test_a_file_of_another_kind_is_refused_and_left_alone(tmp_path, run, name):
    (tmp_path / name).write_text("id,theta\n1,2\n")
    with pytest.raises(InputError, match="cannot be opened"):
        store(tmp_path / name, run, [])
    assert (tmp_path / name).read_text() == "id,theta\n1,2\n"


def test_somebody_elses_database_is_refused(tmp_path, run):
    with duckdb.connect(tmp_path / "theirs.duckdb") as connection:
        connection.execute("CREATE TABLE scores (x integer)")
    with pytest.raises(InputError, match="did not make"):
        store(tmp_path / "theirs.duckdb", run, [])


def test_migrations_apply_once_in_order_and_whole(path, tmp_path):
    def apply():
        with connect(path) as database:
            migrate(database, tmp_path)

    (tmp_path / "0001.sql").write_text("CREATE TABLE one (x bigint);")
    apply()
    (tmp_path / "0002.sql").write_text("INSERT INTO one VALUES (1); INSERT INTO missing VALUES (1);")
    with pytest.raises(duckdb.CatalogException):
        apply()
    (tmp_path / "0002.sql").write_text("INSERT INTO one VALUES (2);")
    apply()
    apply()
    assert query(path, "SELECT x FROM one") == [(2,)]

    (tmp_path / "0002.sql").write_text("INSERT INTO one VALUES (3);")
    with pytest.raises(InputError, match=r"0002\.sql changed"):
        apply()
    (tmp_path / "0002.sql").unlink()
    with pytest.raises(InputError, match="newer irtflow"):
        apply()
