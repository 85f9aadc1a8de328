"""Turns a call's `authorization` metadata into its tenant."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from citewell._server.rpc.calls import DEFAULT_TENANT
from citewell._server.settings import Settings
from citewell.errors import Unauthenticated

from .keys import KEY, SuppliedKeys, bearer_secret

if TYPE_CHECKING:
    from .oidc import TokenVerifier


class Authenticator:
    def __init__(self, settings: Settings) -> None:
        # Five of the services have no database, and would start slower for its libraries.
        from .stored_keys import StoredKeys

        self._settings = settings
        self._supplied, self._stored = SuppliedKeys(settings), StoredKeys(settings)
        self._tokens: TokenVerifier | None = None
        if settings.oidc_issuer:
            from . import oidc

            self._tokens = oidc.TokenVerifier(settings)

    async def asks_for_credentials(self) -> bool:
        return self._settings.authenticates or (not self._settings.is_unguarded and await self._stored.any())

    async def tenant_of(self, authorization: Sequence[str]) -> str:
        secret = bearer_secret(authorization)
        is_key = KEY.fullmatch(secret)
        # Even an open gateway checks a key of ours: its holder expects to be kept apart from other tenants.
        if not is_key and not await self.asks_for_credentials():
            return DEFAULT_TENANT
        if not secret:
            raise Unauthenticated(
                "This server needs an API key or a token, sent as `authorization: Bearer ...`.",
                reason="CREDENTIALS_MISSING",
            )
        if tenant := self._supplied.tenant_of(secret):
            return tenant
        if is_key and (stored := await self._stored.find(secret)):
            if stored.state != "active":
                raise Unauthenticated(f"The API key is {stored.state}.", reason=f"KEY_{stored.state.upper()}")
            return stored.tenant
        if self._tokens and secret.count(".") == 2:
            return await self._tokens.tenant_of(secret)
        raise Unauthenticated("This server does not know that API key.", reason="KEY_UNKNOWN")

    async def aclose(self) -> None:
        if self._tokens:
            await self._tokens.aclose()
        self._stored.close()
