from tests.client.conftest import gateway, notes, services, suite  # noqa: F401
