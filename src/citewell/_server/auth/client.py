"""How a client reaches a gateway: its address, TLS, and an API key or a token."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import grpc

from citewell._server.rpc.calls import AUTHORIZATION_KEY, Metadata, channel_options, open_channel
from citewell.errors import InvalidArgument

from .addresses import is_local
from .channel import with_credentials
from .pem import read_authorities

_ADDRESS = re.compile(
    r"(?P<socket>unix:.+)|((?P<scheme>(?i:grpcs?))://)?"
    r"(?P<target>(dns:///)?([\w.-]+|\[[0-9A-Fa-f:.]+\]):(?P<port>[0-9]{1,5}))/?"
)

# A function is asked at each call, so that it can renew a token.
Secret = str | Callable[[], str]


@dataclass(frozen=True)
class Remote:
    """Where a gateway is, and what to show it. It makes channels for the generated stubs.

    Usage:

        stub = citewell.v1.ResearchServiceStub(citewell.Remote.parse("localhost:50051").blocking_channel())
    """

    target: str
    tls: bool = False
    # PEM. None stands for the public authorities.
    authorities: bytes | None = field(default=None, repr=False)
    api_key: Secret = field(default="", repr=False)

    @classmethod
    def parse(cls, address: str, *, api_key: Secret | None = None, ca_file: str | Path | None = None) -> Self:
        """Arguments left out come from CITEWELL_API_KEY and CITEWELL_SERVER_CA_FILE.

        `grpcs://HOST:PORT` is TLS and `grpc://HOST:PORT` is not. A bare HOST:PORT is TLS if there is a CA file, or
        if a key would otherwise leave this machine in the clear.
        """
        match = _ADDRESS.fullmatch(address.strip())
        if not match or int(match["port"] or 0) > 65535:
            shown = "That" if "@" in address else f"'{address}'"
            raise InvalidArgument(
                f"{shown} is not a server's address; write HOST:PORT, such as 127.0.0.1:50051, or grpcs://HOST:PORT."
            )
        api_key = os.environ.get("CITEWELL_API_KEY", "") if api_key is None else api_key
        ca_file = os.environ.get("CITEWELL_SERVER_CA_FILE", "") if ca_file is None else ca_file
        if isinstance(api_key, str):
            api_key = _checked(api_key)
        if match["socket"]:
            return cls(match["socket"], api_key=api_key)
        target, scheme = match["target"], (match["scheme"] or "").lower()
        tls = scheme == "grpcs" if scheme else bool(ca_file or (api_key and not is_local(target)))
        authorities = read_authorities(Path(ca_file), "CITEWELL_SERVER_CA_FILE") if tls and ca_file else None
        return cls(target, tls, authorities, api_key)

    @property
    def metadata(self) -> Metadata:
        secret = self.api_key if isinstance(self.api_key, str) else _checked(self.api_key())
        return ((AUTHORIZATION_KEY, f"Bearer {secret}"),) if secret else ()

    def channel(self) -> grpc.aio.Channel:
        """Its calls carry the key."""
        channel = open_channel(self.target, grpc.ssl_channel_credentials(self.authorities) if self.tls else None)
        return with_credentials(channel, lambda: self.metadata) if self.api_key else channel

    def blocking_channel(self) -> grpc.Channel:
        """Pass `metadata` to each of its calls."""
        if self.tls:
            return grpc.secure_channel(self.target, grpc.ssl_channel_credentials(self.authorities), channel_options())
        return grpc.insecure_channel(self.target, channel_options())

    def why_unreachable(self, details: str = "") -> str:
        """One line for a person. `details` are those of the call that failed."""
        if not self.tls:
            hint = f" If it speaks TLS, write grpcs://{self.target}." if "refused" not in details else ""
            hint = "" if self.target.startswith("unix:") else hint
            return f"Cannot reach a gateway at {self.target}; is `citewell serve` running there?{hint}"
        if "CERTIFICATE_VERIFY_FAILED" in details:
            return (
                f"The certificate of {self.target} has expired or is not trusted. "
                "CITEWELL_SERVER_CA_FILE names the authority to trust."
            )
        if re.search("hostname verification|peer name", details, re.IGNORECASE):
            return f"The certificate of {self.target} is for another name."
        return f"Cannot reach a gateway at {self.target} over TLS. If it has none, write grpc://{self.target}."


def _checked(secret: str) -> str:
    """gRPC would refuse such metadata with an error that quotes it."""
    secret = re.sub(r"(?i)^bearer\s+", "", secret.strip())
    if not re.fullmatch(r"[!-~]*", secret):
        raise InvalidArgument("The API key has a space or a character that no key has; check CITEWELL_API_KEY.")
    return secret
