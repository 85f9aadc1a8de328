"""Reads certificates and keys, and names what is wrong with them. gRPC would only fail to bind or to connect."""

import codecs
import ssl
from pathlib import Path

from citewell.errors import InvalidArgument


def read_pem(path: Path, variable: str) -> bytes:
    try:
        return path.expanduser().read_bytes().removeprefix(codecs.BOM_UTF8)
    except OSError as error:
        raise InvalidArgument(f"{variable}: cannot read {path}: {error.strerror}.", reason="BAD_SETTING") from None


def read_authorities(path: Path, variable: str) -> bytes:
    pem = read_pem(path, variable)
    try:
        # Bundles have comments in any language between their certificates.
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=pem.decode("ascii", "ignore"))
    except (ssl.SSLError, ValueError):
        raise InvalidArgument(f"{variable}: {path} holds no PEM certificate.", reason="BAD_SETTING") from None
    return pem


def server_context(certificate: Path, key: Path, prefix: str) -> ssl.SSLContext:
    """`prefix` is what the two variables' names start with."""

    def no_password() -> str:
        raise InvalidArgument(f"{prefix}_KEY_FILE: the key must not be encrypted.", reason="BAD_SETTING")

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(certificate.expanduser(), key.expanduser(), no_password)
    except OSError as error:
        is_mismatch = getattr(error, "reason", "") in ("KEY_VALUES_MISMATCH", "NO_CERTIFICATE_ASSIGNED")
        problem = "do not belong together" if is_mismatch else "must hold a certificate and its key, in PEM"
        raise InvalidArgument(f"{prefix}_CERT_FILE and {prefix}_KEY_FILE {problem}.", reason="BAD_SETTING") from None
    return context
