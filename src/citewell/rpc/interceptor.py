"""The one place where a call is authenticated, its tenant and deadline are read, and errors become statuses."""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import aclosing, contextmanager
from typing import TYPE_CHECKING, Any

import grpc

from citewell import errors
from citewell.rpc import calls
from citewell.telemetry import operations

if TYPE_CHECKING:
    from citewell.access.authenticator import Authenticator

logger = logging.getLogger(__name__)

_OPEN_TO_ALL = ("/grpc.health.", "/grpc.reflection.")
_UNEXPECTED = "Internal error; the server's log has the cause."
_IN_OUR_WORDS = {
    grpc.StatusCode.UNAVAILABLE: "A service behind the gateway cannot be reached.",
    grpc.StatusCode.CANCELLED: "A service behind the gateway broke off the call.",
    grpc.StatusCode.DEADLINE_EXCEEDED: "A service behind the gateway did not answer in time.",
    grpc.StatusCode.RESOURCE_EXHAUSTED: "A message between the services is too large, or one of them is overloaded.",
}

Context = grpc.aio.ServicerContext[Any, Any]
Behaviour = Callable[[Any, Context], Any]


class CallInterceptor(grpc.aio.ServerInterceptor):
    def __init__(self, server: str, authenticator: "Authenticator | None") -> None:
        """Without an authenticator this is a service, which believes the gateway about the tenant."""
        self._server, self._authenticator = server, authenticator

    async def intercept_service(
        self, continuation: Callable[[grpc.HandlerCallDetails], Awaitable[Any]], details: grpc.HandlerCallDetails
    ) -> Any:
        handler = await continuation(details)
        if handler is None or details.method.startswith(_OPEN_TO_ALL):
            return handler
        try:
            tenant = await self._tenant(details.invocation_metadata or ())
        except Exception as error:
            # A handler of streams is called before any request is read, so a stranger's is never parsed.
            return grpc.stream_stream_rpc_method_handler(self._serving(_refusing(error), details, ""))
        kind = "_".join(
            "stream" if side else "unary" for side in (handler.request_streaming, handler.response_streaming)
        )
        behaviour = _writing(getattr(handler, kind)) if handler.response_streaming else getattr(handler, kind)
        return getattr(grpc, f"{kind}_rpc_method_handler")(
            self._serving(behaviour, details, tenant), handler.request_deserializer, handler.response_serializer
        )

    async def _tenant(self, metadata: Any) -> str:
        if self._authenticator:
            return await self._authenticator.tenant_of([v for key, v in metadata if key == calls.AUTHORIZATION_KEY])
        tenant = str(dict(metadata).get(calls.TENANT_KEY) or calls.DEFAULT_TENANT)
        if not calls.TENANT_NAME.fullmatch(tenant):
            raise errors.InvalidArgument(calls.TENANT_RULE)
        return tenant

    def _serving(self, behaviour: Behaviour, details: grpc.HandlerCallDetails, tenant: str) -> Behaviour:
        async def serve(request: Any, context: Context) -> Any:
            calls.enter_call(tenant, context.time_remaining())
            metadata, run_id = dict(details.invocation_metadata or ()), getattr(request, "run_id", "")
            try:
                with operations.rpc(self._server, details.method, metadata, run_id), _made_public(details.method):
                    return await behaviour(request, context)
            except errors.CitewellError as error:
                await context.abort(error.code, error.message, ((errors.DETAILS_KEY, errors.to_status(error)),))

        return serve


def _writing(behaviour: Behaviour) -> Behaviour:
    """Writing here, not yielding, lets a cancel close the handler's generator at once."""

    async def write(request: Any, context: Context) -> None:
        responses: AsyncIterator[Any]
        async with aclosing(behaviour(request, context)) as responses:
            async for response in responses:
                await context.write(response)

    return write


def _refusing(error: Exception) -> Behaviour:
    async def refuse(_request: Any, _context: Context) -> None:
        raise error

    return refuse


@contextmanager
def _made_public(method: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if isinstance(error, grpc.aio.BaseError) and not isinstance(error, grpc.aio.AioRpcError):
            raise  # gRPC's own: the call is already over.
        raise public_error(error, method) from None


def public_error(error: BaseException, where: str) -> errors.CitewellError:
    """What a caller may be told of an error. An unexpected one is logged, and its text withheld."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, grpc.aio.AioRpcError):
        error = errors.from_rpc_error(error)
    if not isinstance(error, errors.CitewellError):
        logger.error("Unexpected error in %s", where, exc_info=error)
        return errors.CitewellError(_UNEXPECTED)
    if not error.is_foreign:
        return error
    logger.warning("A call made in %s failed with %s: %s", where, error.code.name, error.message)
    if error.code not in _IN_OUR_WORDS:
        return errors.CitewellError(_UNEXPECTED)
    reworded = type(error)(_IN_OUR_WORDS[error.code], reason=error.reason)
    reworded.code = error.code
    return reworded
