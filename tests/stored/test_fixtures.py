"""What earlier versions stored opens, whole. record.py makes a fixture; one that is here never changes."""

import gzip
import json
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from citewell import v1 as pb
from citewell.cli import main
from citewell.gateway import migrations, tables
from citewell.gateway.store import Store
from citewell.settings import Settings
from tests.stored import dumps, sample
from tests.stored.record import FIXTURES
from tests.support.postgres import database_url, postgres_server  # noqa: F401
from tests.support.suite import suite_in_process

NAMES = sorted({path.name.partition(".")[0] for path in FIXTURES.iterdir()})


@pytest.fixture(params=NAMES)
def recorded_calls(request, home, database_url):  # noqa: F811
    path = FIXTURES / f"{request.param}.{'postgresql' if database_url else 'sqlite'}.json.gz"
    fixture = json.loads(gzip.decompress(path.read_bytes()))
    dumps.load(fixture["scripts"])
    return fixture["calls"]


async def test_stored_data_reads_the_same_and_takes_new_work(recorded_calls):
    async with suite_in_process() as gateway:
        await sample.assert_reads_the_same(gateway, recorded_calls)
        result = await gateway.ask("Who built the lighthouse of Norhaven?", scope=sample.SCOPE)
    assert result.run.state == pb.RUN_STATE_SUCCEEDED
    assert "Edda Lindqvist" in result.run.report.markdown


def test_migrated_tables_equal_new_ones(recorded_calls):
    def is_the_gateways(name, kind, _parents):
        return kind != "table" or name.startswith("gateway_")

    with closing(Store(Settings.load()).database) as database, database.reading() as connection:
        context = MigrationContext.configure(connection, opts={"include_name": is_the_gateways})
        assert compare_metadata(context, tables.metadata) == []


def test_the_present_format_has_a_fixture():
    assert f"format-{len(migrations.MIGRATIONS) + 1}" in NAMES


def test_the_migrate_command_names_the_formats_that_it_leaves(recorded_calls, capsys):
    assert main(["migrate"]) == 0
    assert (
        f"gateway: format {len(migrations.MIGRATIONS) + 1}\nsearch: format 1\nweb: format 1\n"
        in capsys.readouterr().out
    )
