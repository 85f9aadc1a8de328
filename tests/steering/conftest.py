from tests.gateway.conftest import gateway, services  # noqa: F401
from tests.reports.conftest import docs  # noqa: F401
from tests.support.postgres import database_url, postgres_server  # noqa: F401
