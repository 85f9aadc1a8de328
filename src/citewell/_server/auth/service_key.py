"""The secret by which the six services know the suite."""

import hmac
import logging
import os
import re
import secrets
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from citewell._server.rpc.calls import AUTHORIZATION_KEY, SERVICE_KEY_REFUSED, Metadata
from citewell._server.settings import Settings
from citewell.errors import InvalidArgument, Unauthenticated

from .addresses import is_socket
from .keys import bearer_secret
from .watched import Watched

logger = logging.getLogger(__name__)

_FORM = re.compile(r"[!-~]{16,}")


def new_service_key() -> str:
    return secrets.token_hex(32)


class ServiceKeys:
    """Several, while one replaces another: the first is sent, and any is accepted."""

    def __init__(self, settings: Settings) -> None:
        self._path = (settings.service_key_file or settings.home / "service.key").expanduser()
        if settings.service_key:
            self._watched = Watched([])
            self._keys = _parse(settings.service_key.get_secret_value(), "CITEWELL_SERVICE_KEY")
        else:
            _make_if_missing(self._path)
            self._watched = Watched([self._path])
            self._keys = _read(self._path)

    def metadata(self) -> Metadata:
        return ((AUTHORIZATION_KEY, f"Bearer {self._current()[0]}"),)

    def check(self, authorization: Sequence[str]) -> None:
        sent = bearer_secret(authorization)
        if not any(hmac.compare_digest(sent, key) for key in self._current()):
            raise Unauthenticated(
                "This service takes calls from the suite alone. Call the gateway, or send the suite's service key "
                "(CITEWELL_SERVICE_KEY, or service.key in the service's home) as `authorization: Bearer ...`.",
                reason=SERVICE_KEY_REFUSED,
            )

    def _current(self) -> list[str]:
        if self._watched.changed():
            try:
                self._keys = _read(self._path)
            except InvalidArgument as error:
                logger.warning("Keeping the service key in use: %s", error.message)
        return self._keys


def service_keys(address: str, settings: Settings) -> ServiceKeys | None:
    """None where mutual TLS shows who calls, unless the operator asks for a key as well."""
    has_mutual_tls = settings.internal_tls_ca_file and not is_socket(address)
    return None if has_mutual_tls and not settings.names_service_key else ServiceKeys(settings)


def _make_if_missing(path: Path) -> None:
    """The seven start side by side. A link appears whole, and only the first one's."""
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
                print(new_service_key(), file=draft, flush=True)
                os.fsync(draft.fileno())
                os.link(draft.name, path)
    except OSError as error:
        raise InvalidArgument(
            f"Cannot make the service key {path}: {error.strerror}. Set CITEWELL_SERVICE_KEY on all seven servers.",
            reason="BAD_SETTING",
        ) from None


def _read(path: Path) -> list[str]:
    try:
        return _parse(path.read_text("utf-8-sig", "replace"), str(path))
    except OSError as error:
        raise InvalidArgument(f"Cannot read the service key {path}: {error.strerror}.", reason="BAD_SETTING") from None


def _parse(text: str, source: str) -> list[str]:
    keys = [key for part in re.split(r"[,\n]", text) if (key := part.strip())]
    if not (keys and all(map(_FORM.fullmatch, keys))):
        raise InvalidArgument(
            f"{source}: a service key is 16 or more ASCII characters with no space; `openssl rand -hex 32` makes one.",
            reason="BAD_SETTING",
        )
    return keys
