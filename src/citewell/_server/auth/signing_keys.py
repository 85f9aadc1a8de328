"""An OpenID Connect provider's public keys: found by discovery, cached, and fetched again when they rotate."""

import asyncio
import json
import logging
import math
from time import monotonic
from typing import Any

import httpx

from citewell.errors import InvalidArgument, Unavailable, one_line

from .addresses import is_loopback

logger = logging.getLogger(__name__)

_FRESH_S = 600
# While the provider is down, the keys that it gave last stay good for this long.
_USABLE_S = 24 * 3600
# Anyone can send a token that names an unknown key, so this bounds what they can make us ask of the provider.
_BETWEEN_FETCHES_S = 10
_TIMEOUT_S = 10
_LARGEST_REPLY_BYTES = 1_000_000

Key = dict[str, Any]


class SigningKeys:
    def __init__(self, issuer: str, jwks_url: str = "") -> None:
        if not jwks_url and not _is_safe(issuer):
            raise InvalidArgument("CITEWELL_OIDC_ISSUER: must be an https:// URL.", reason="BAD_SETTING")
        self.issuer, self._jwks_url = issuer, jwks_url
        self._keys: list[Key] = []
        self._fetched_at = self._tried_at = -math.inf
        self._failing = False
        self._fetching: asyncio.Task[None] | None = None

    async def named(self, key_id: str | None) -> list[Key]:
        """The keys with this id; all of them if a token names none."""
        age, known = monotonic() - self._fetched_at, self._known(key_id)
        if not known or age > _FRESH_S:
            if monotonic() - self._tried_at > _BETWEEN_FETCHES_S and not self._fetching:
                self._fetching = asyncio.create_task(self._refresh())
            # A provider that hangs must not hold up the callers whose key is known.
            if self._fetching and not (known and self._failing):
                await asyncio.shield(self._fetching)
            known = self._known(key_id)
        if not known and self._failing:
            raise Unavailable(
                "The identity provider cannot be reached to check the token.",
                reason="IDENTITY_PROVIDER_UNAVAILABLE",
                retry_after=_BETWEEN_FETCHES_S,
            )
        return known

    async def aclose(self) -> None:
        if fetching := self._fetching:
            fetching.cancel()
            await asyncio.gather(fetching, return_exceptions=True)

    def _known(self, key_id: str | None) -> list[Key]:
        usable = self._keys if monotonic() - self._fetched_at < _USABLE_S else []
        return [key for key in usable if key_id in (None, key.get("kid"))]

    async def _refresh(self) -> None:
        try:
            async with asyncio.timeout(_TIMEOUT_S), httpx.AsyncClient(timeout=None) as client:
                keys = (await _get(client, self._jwks_url or await self._discover(client))).get("keys")
            if not isinstance(keys, list):
                raise ValueError("its key set has no list of keys")
            self._keys = [key for key in keys if isinstance(key, dict) and key.get("use", "sig") == "sig"]
            self._fetched_at, self._failing = monotonic(), False
        except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError, RecursionError) as error:
            self._failing = True
            logger.warning("Cannot get the keys of %s: %s", self.issuer, one_line(str(error), 300) or "it timed out")
        finally:
            self._tried_at, self._fetching = monotonic(), None

    async def _discover(self, client: httpx.AsyncClient) -> str:
        document = await _get(client, f"{self.issuer.rstrip('/')}/.well-known/openid-configuration")
        issuer, url = str(document.get("issuer")), str(document.get("jwks_uri"))
        if issuer.rstrip("/") != self.issuer.rstrip("/"):
            raise ValueError(f"it calls itself {issuer}, which CITEWELL_OIDC_ISSUER does not")
        if not _is_safe(url):
            raise ValueError("its jwks_uri is not an https:// URL")
        # Some providers end their name in a slash, which is easy to leave out of a setting.
        self.issuer = issuer
        return url


async def _get(client: httpx.AsyncClient, url: str) -> dict[str, Any]:
    body = bytearray()
    async with client.stream("GET", url) as response:
        if response.status_code != 200:
            raise ValueError(f"{response.url.path} answered {response.status_code}")
        async for chunk in response.aiter_bytes():
            body += chunk
            if len(body) > _LARGEST_REPLY_BYTES:
                raise ValueError(f"{response.url.path} is over {_LARGEST_REPLY_BYTES:,} bytes")
    if not isinstance(document := json.loads(body), dict):
        raise ValueError(f"{response.url.path} is not a JSON object")
    return document


def _is_safe(url: str) -> bool:
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL:
        return False
    return bool(parsed.host) and (parsed.scheme == "https" or (parsed.scheme == "http" and is_loopback(parsed.host)))
