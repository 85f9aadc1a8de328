"""How every server starts and stops: health, reflection, limits, and a drain."""

import ipaddress
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection, reflection_pb2

from citewell import v1 as pb
from citewell.calls import MAX_MESSAGE_BYTES
from citewell.errors import FailedPrecondition, InvalidArgument
from citewell.interceptor import CallInterceptor
from citewell.settings import Settings

Context = grpc.aio.ServicerContext[Any, Any]

_OPTIONS = (
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    # Left on, a second server would bind the same port without an error.
    ("grpc.so_reuseport", 0),
    ("grpc.http2.min_ping_interval_without_data_ms", 5000),
    ("grpc.keepalive_permit_without_calls", 1),
    # A client reads DNS again only when a connection ends; without this it would never find a new replica.
    # Calls in flight go on for as long as they take.
    ("grpc.max_connection_age_ms", 60_000),
    # Frees what the streams of a vanished client hold.
    ("grpc.keepalive_time_ms", 60_000),
)


@dataclass(frozen=True)
class Binding:
    """A servicer, and the citewell.v1 service that it implements, such as "IntentService"."""

    service: str
    servicer: object
    # Called when the server starts to stop, so that streams with no end in sight can hand their callers on.
    on_drain: Callable[[], None] | None = None


def check_address(address: str, settings: Settings) -> None:
    if address.startswith("unix:"):
        return
    host, _, port = address.rpartition(":")
    if not host or not (port.isascii() and port.isdigit()) or int(port) > 65535:
        raise InvalidArgument(f"'{address}' is not an address; write HOST:PORT, such as 127.0.0.1:50051.")
    if not _is_loopback(host) and not settings.allow_unauthenticated:
        raise InvalidArgument(
            f"Refusing to listen on {address}: anyone who can reach it could read every run and document. "
            "Set CITEWELL_ALLOW_UNAUTHENTICATED=true if the network keeps others out.",
            reason="ADDRESS_NOT_LOOPBACK",
        )


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _add_reflection(server: grpc.aio.Server, names: Sequence[str]) -> None:
    """grpcio has only v1alpha, whose messages are v1's on the wire. With no descriptor of v1, it is not listed."""
    handler: Any = grpc.stream_stream_rpc_method_handler(
        reflection.aio.ReflectionServicer([*names, reflection.SERVICE_NAME]).ServerReflectionInfo,
        reflection_pb2.ServerReflectionRequest.FromString,
        reflection_pb2.ServerReflectionResponse.SerializeToString,
    )
    for service in ("grpc.reflection.v1.ServerReflection", reflection.SERVICE_NAME):
        methods = grpc.method_handlers_generic_handler(service, {"ServerReflectionInfo": handler})
        server.add_generic_rpc_handlers([methods])


@asynccontextmanager
async def serve(
    bindings: Sequence[Binding], address: str, settings: Settings, *, trust_tenant: bool = True, side_door: str = ""
) -> AsyncIterator[str]:
    """Serves until the block ends, and yields the address bound: port 0 becomes the port picked.

    The side door is a second, private address without TLS, by which this process's HTTP server calls the RPCs.
    """
    check_address(address, settings)
    server = grpc.aio.server(interceptors=[CallInterceptor(trust_tenant=trust_tenant)], options=_OPTIONS)
    for binding in bindings:
        getattr(pb, f"add_{binding.service}Servicer_to_server")(binding.servicer, server)
    names = [f"citewell.v1.{binding.service}" for binding in bindings]
    status = health.aio.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(status, server)
    _add_reflection(server, [*names, health.SERVICE_NAME])
    try:
        port = server.add_insecure_port(address)
        if side_door:
            server.add_insecure_port(side_door)
    except RuntimeError:
        raise FailedPrecondition(f"Cannot listen on {address}; is it in use?", reason="ADDRESS_IN_USE") from None
    await server.start()
    try:
        for name in ("", *names):
            await status.set(name, health_pb2.HealthCheckResponse.SERVING)
        yield address if address.startswith("unix:") else f"{address.rpartition(':')[0]}:{port}"
    finally:
        await status.enter_graceful_shutdown()
        for binding in bindings:
            if binding.on_drain:
                binding.on_drain()
        await server.stop(settings.stop_grace_s)
