"""The fetcher's HTTP clients, one for each set of private hosts that a tenant may reach."""

from citewell._server.rpc.calls import current_tenant

from .guard import Guard
from .http import Http
from .settings import WebSettings


class Clients:
    """The guard sees only new connections, so tenants with other rights must not share a pool."""

    def __init__(self, settings: WebSettings) -> None:
        self._settings = settings
        self._clients: dict[tuple[str, ...], Http] = {}

    @property
    def current(self) -> Http:
        allowed = self._settings.allowed_hosts(current_tenant())
        if allowed not in self._clients:
            self._clients[allowed] = Http(self._settings.contact, Guard(allowed))
        return self._clients[allowed]

    @property
    def identity(self) -> object:
        """What was cached for the tenant, be it a page or a refusal, is used only while this stays the same."""
        return self._settings.allowed_hosts(current_tenant()), self._settings.contact

    async def close(self) -> None:
        for client in self._clients.values():
            await client.close()
