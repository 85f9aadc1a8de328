"""The one place where a call's tenant and deadline are read, and where errors become statuses."""

import logging
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing
from typing import Any

import grpc

from citewell import calls, errors

logger = logging.getLogger(__name__)

_TENANT = re.compile(r"[a-z0-9][a-z0-9._-]{0,62}")

Context = grpc.aio.ServicerContext[Any, Any]


class CallInterceptor(grpc.aio.ServerInterceptor):
    def __init__(self, *, trust_tenant: bool) -> None:
        # A service believes the gateway about the tenant; the gateway believes nobody.
        self._trust_tenant = trust_tenant

    async def intercept_service(
        self, continuation: Callable[[grpc.HandlerCallDetails], Awaitable[Any]], details: grpc.HandlerCallDetails
    ) -> Any:
        handler = await continuation(details)
        if handler is None or not details.method.startswith("/citewell."):
            return handler
        kind = "_".join(
            "stream" if side else "unary" for side in (handler.request_streaming, handler.response_streaming)
        )
        wrap = self._streaming if handler.response_streaming else self._unary
        return getattr(grpc, f"{kind}_rpc_method_handler")(
            wrap(getattr(handler, kind), details.method), handler.request_deserializer, handler.response_serializer
        )

    def _unary(self, behaviour: Callable[[Any, Context], Any], method: str) -> Callable[[Any, Context], Any]:
        async def serve(request: Any, context: Context) -> Any:
            try:
                self._enter(context)
                return await behaviour(request, context)
            except Exception as error:
                await _abort(context, error, method)

        return serve

    def _streaming(self, behaviour: Callable[[Any, Context], Any], method: str) -> Callable[[Any, Context], Any]:
        # Writing here, not yielding, lets a cancel close the handler's generator at once.
        async def serve(request: Any, context: Context) -> None:
            try:
                self._enter(context)
                responses: AsyncIterator[Any]
                async with aclosing(behaviour(request, context)) as responses:
                    async for response in responses:
                        await context.write(response)
            except Exception as error:
                await _abort(context, error, method)

        return serve

    def _enter(self, context: Context) -> None:
        claimed = dict(context.invocation_metadata() or ()).get(calls.TENANT_KEY) if self._trust_tenant else None
        tenant = str(claimed or calls.DEFAULT_TENANT)
        if not _TENANT.fullmatch(tenant):
            raise errors.InvalidArgument("A tenant is up to 63 lower-case letters, digits, dots and dashes.")
        calls.enter_call(tenant, context.time_remaining())


async def _abort(context: Context, error: Exception, method: str) -> None:
    if isinstance(error, grpc.aio.BaseError) and not isinstance(error, grpc.aio.AioRpcError):
        raise error  # gRPC's own: the call is already over.
    known = public_error(error, method)
    await context.abort(known.code, known.message, ((errors.DETAILS_KEY, errors.to_status(known)),))


def public_error(error: BaseException, where: str) -> errors.CitewellError:
    """What a caller may be told of an error. An unexpected one is logged, and its text withheld."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, errors.CitewellError):
        return error
    if isinstance(error, grpc.aio.AioRpcError):
        return errors.from_rpc_error(error)
    logger.error("Unexpected error in %s", where, exc_info=error)
    return errors.CitewellError("Internal error; the server's log has the cause.")
