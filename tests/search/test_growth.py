from contextlib import closing

from citewell._server.settings import Settings
from citewell.services.search.store import bases, tables


def test_saving_a_base_does_not_walk_its_passages():
    base = bases.Base(id=1, tenant="default", name="b", tier=2, description="", create_time=0, update_time=0)
    row = {"base_id": 1, "tenant": "default", "source_id": "s", "source_key": 0, "title": "", "path": "", "data": b""}
    steps = []
    with closing(tables.open_database(Settings.load())) as database, database.writing() as connection:
        connection.execute(tables.bases.insert(), vars(base))
        connection.execute(tables.passages.insert(), [row | {"number": number} for number in range(2000)])
        connection.connection.driver_connection.set_progress_handler(lambda: steps.append(1), 1)
        bases.save(connection, base)
    assert 0 < len(steps) < 2000
