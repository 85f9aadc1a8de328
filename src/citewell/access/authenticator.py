"""Turns a call's `authorization` metadata into its tenant."""

import asyncio
import logging
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING

from citewell.errors import FailedPrecondition, Unauthenticated, Unavailable, one_line
from citewell.rpc.calls import DEFAULT_TENANT
from citewell.settings import Settings

from .keys import KEY, SuppliedKeys

if TYPE_CHECKING:
    from .key_store import KeyStore, StoredKey
    from .oidc import TokenVerifier

logger = logging.getLogger(__name__)


class Authenticator:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._supplied = SuppliedKeys(settings)
        self._store: KeyStore | None = None
        self._opening = threading.Lock()
        self._tokens: TokenVerifier | None = None
        if settings.oidc_issuer:
            from . import oidc

            self._tokens = oidc.TokenVerifier(settings)

    async def tenant_of(self, authorization: Sequence[str]) -> str:
        secret = _bearer_secret(authorization)
        is_key = KEY.fullmatch(secret)
        # Even an open gateway checks a key of ours: its holder expects to be kept apart from other tenants.
        if not self._settings.authenticates and not is_key:
            return DEFAULT_TENANT
        if not secret:
            raise Unauthenticated(
                "This server needs an API key or a token, sent as `authorization: Bearer ...`.",
                reason="CREDENTIALS_MISSING",
            )
        if tenant := self._supplied.tenant_of(secret):
            return tenant
        if is_key and (stored := await asyncio.to_thread(self._find, secret)):
            if stored.state != "active":
                raise Unauthenticated(f"The API key is {stored.state}.", reason=f"KEY_{stored.state.upper()}")
            return stored.tenant
        if self._tokens and secret.count(".") == 2:
            return await self._tokens.tenant_of(secret)
        raise Unauthenticated("This server does not know that API key.", reason="KEY_UNKNOWN")

    async def aclose(self) -> None:
        if self._tokens:
            await self._tokens.aclose()
        if self._store:
            self._store.close()

    def _find(self, key: str) -> "StoredKey | None":
        """Nothing is cached, so a revoked key fails on every replica at once."""
        from sqlalchemy.exc import SQLAlchemyError

        from .key_store import KeyStore

        try:
            with self._opening:
                store = self._store = self._store or KeyStore(self._settings)
            return store.find(key)
        except (SQLAlchemyError, FailedPrecondition, Unavailable) as error:
            logger.warning("Cannot read the API keys: %s", one_line(str(getattr(error, "orig", error)), 300))
            raise Unavailable("The gateway cannot check keys just now.", reason="DATABASE_UNAVAILABLE") from None


def _bearer_secret(authorization: Sequence[str]) -> str:
    """Empty unless there is exactly one: of two, a proxy may have checked the other."""
    words = [word for value in authorization for word in value.split()]
    return words[1] if len(words) == 2 and words[0].lower() == "bearer" and words[1].isascii() else ""
