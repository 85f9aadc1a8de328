"""Whether the TLS certificates can be used, and for how long."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from cryptography import x509

from citewell._server.auth.pem import read_pem, server_context
from citewell._server.settings import AccessSettings

from .checks import Check, Outcome, fault, note, ok

_SOON = timedelta(days=14)


def checks() -> Iterator[Check]:
    settings = AccessSettings.load()
    files = [
        ("tls", "CITEWELL_TLS", settings.tls_cert_file, settings.tls_key_file),
        ("tls internal", "CITEWELL_INTERNAL_TLS", settings.internal_tls_cert_file, settings.internal_tls_key_file),
        ("tls authority", "CITEWELL_INTERNAL_TLS", settings.internal_tls_ca_file, None),
    ]
    for name, prefix, certificate, key in files:
        if certificate:
            yield Check.blocking(name, partial(_examine, prefix, certificate, key))
    if not any(certificate for _, _, certificate, _ in files):
        yield Check.settled("tls", ok("No certificate is set."))


def _examine(prefix: str, path: Path, key: Path | None) -> Outcome:
    variable = f"{prefix}_{'CERT' if key else 'CA'}_FILE"
    try:
        chain = x509.load_pem_x509_certificates(read_pem(path, variable))
    except ValueError:
        return fault(f"{path} holds no PEM certificate.", f"Correct {variable}.")
    if key:
        read_pem(key, f"{prefix}_KEY_FILE")
        server_context(path, key, prefix)
    # A chain needs all of its certificates. Of several authorities, as during a change, the newest will do.
    ends = (min if key else max)(each.not_valid_after_utc for each in chain)
    begins = (max if key else min)(each.not_valid_before_utc for each in chain)
    now, renew = datetime.now(UTC), f"Renew the file in {variable}; servers read it again by themselves."
    if ends <= now:
        return fault(f"It expired on {ends:%Y-%m-%d}.", renew)
    if now < begins:
        return fault(f"It is not valid until {begins:%Y-%m-%d %H:%M} UTC.", "Check this machine's clock.")
    return note(f"It expires on {ends:%Y-%m-%d}.", renew) if ends < now + _SOON else ok(f"Valid until {ends:%Y-%m-%d}.")
