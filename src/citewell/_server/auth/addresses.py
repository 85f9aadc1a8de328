"""Which addresses never leave this machine."""

import ipaddress


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def is_socket(address: str) -> bool:
    """A Unix socket is guarded by its folder's permissions, and never uses TLS."""
    return address.startswith("unix:")


def is_local(address: str) -> bool:
    return is_socket(address) or is_loopback(address.removeprefix("dns:///").rpartition(":")[0])
