"""Keeps the load on each site polite."""

import asyncio
import math
from collections import OrderedDict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from .http import Reply
from .settings import WebSettings
from .store import Rate, WebStore
from .urls import site_of

_MOST_REMEMBERED = 2000
# One page that answers 429 says little about its site. This many in a row, in the order asked, close the site.
_REFUSALS_TO_HOLD = 4
_DEFAULT_HOLD_S = 5.0


@dataclass
class _Host:
    slots: asyncio.Semaphore
    users: int = 0
    # The pages last asked for, and whether each answered 429.
    refused: dict[str, bool] = field(default_factory=dict)


class Hosts:
    def __init__(self, settings: WebSettings, store: WebStore) -> None:
        self._connections = settings.fetch_host_connections
        self._rate = Rate(settings.fetch_host_rate, burst=math.ceil(settings.fetch_host_rate))
        self._store = store
        self._hosts: OrderedDict[str, _Host] = OrderedDict()

    @asynccontextmanager
    async def turn(self, url: str, longest_wait_s: float) -> AsyncIterator[None]:
        """Waits for a free connection and for the site's turn. Raises NoTurn."""
        site = site_of(url)
        host = self._hosts.setdefault(site, _Host(asyncio.Semaphore(self._connections)))
        self._hosts.move_to_end(site)
        host.users += 1
        try:
            async with host.slots:
                await asyncio.sleep(await self._store.take_turn(f"host {site}", self._rate, longest_wait_s))
                host.refused = dict([*host.refused.items(), (url, False)][-_REFUSALS_TO_HOLD:])
                yield
        finally:
            host.users -= 1
            if len(self._hosts) > _MOST_REMEMBERED and not next(iter(self._hosts.values())).users:
                self._hosts.popitem(last=False)

    async def note(self, url: str, reply: Reply) -> None:
        """Takes in a reply, during its turn."""
        refused = self._hosts[site_of(url)].refused
        if reply.status == 429 and url in refused:
            refused[url] = True
            if sum(refused.values()) == _REFUSALS_TO_HOLD:
                await self._store.hold(f"host {site_of(url)}", self._rate, reply.retry_after or _DEFAULT_HOLD_S)
