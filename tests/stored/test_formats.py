from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sql

from citewell._server.database import Database
from citewell._server.settings import Settings
from citewell.errors import FailedPrecondition
from tests.support.postgres import database_url, postgres_server  # noqa: F401

pytestmark = pytest.mark.usefixtures("database_url")


def notes(*more_columns):
    tables = sql.MetaData()
    sql.Table("notes", tables, *(sql.Column(name, sql.Text) for name in ("text", *more_columns)))
    return tables


def adding(column):
    return lambda operations: operations.add_column("notes", sql.Column(column, sql.Text, server_default=column))


def rows(tables, migrations=()):
    with closing(Database(Settings.load(), "notes", tables, migrations)) as database, database.reading() as connection:
        return [tuple(row) for row in connection.execute(sql.text("SELECT * FROM notes"))]


@pytest.fixture(autouse=True)
def a_note_in_format_1(home, database_url):  # noqa: F811
    with closing(Database(Settings.load(), "notes", notes())) as database, database.writing() as connection:
        connection.execute(sql.text("INSERT INTO notes VALUES ('kept')"))


def test_each_migration_runs_once_and_in_order():
    assert rows(notes("a"), [adding("a")]) == [("kept", "a")]
    assert rows(notes("a", "b", "c"), [adding("a"), adding("b"), adding("c")]) == [("kept", "a", "b", "c")]


def test_replicas_that_start_together_all_open_the_migrated_data():
    with ThreadPoolExecutor(4) as threads:
        seen = list(threads.map(lambda _: rows(notes("a"), [adding("a")]), range(4)))
    assert seen == [[("kept", "a")]] * 4


def test_a_migration_that_fails_changes_nothing():
    with pytest.raises(FailedPrecondition, match="Cannot open the database"):
        rows(notes("a"), [adding("a"), adding("a")])
    assert rows(notes()) == [("kept",)]


def test_a_format_that_was_never_released_is_refused_and_left_alone():
    with pytest.raises(FailedPrecondition, match="format 1, which no release"):
        rows(notes("a", "b"), [None, adding("b")])
    assert rows(notes()) == [("kept",)]


def test_a_newer_format_is_refused_and_left_alone():
    rows(notes("a"), [adding("a")])
    with pytest.raises(FailedPrecondition, match=r"format 2, from a newer Citewell.*up to format 1") as refusal:
        rows(notes())
    assert refusal.value.reason == "FORMAT_UNKNOWN"
    assert rows(notes("a"), [adding("a")]) == [("kept", "a")]
