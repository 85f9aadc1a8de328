"""Citewell's errors, and their form on the wire.

gRPC is imported only where it is used: parser processes raise these errors too, and it would double their start-up.
"""

from datetime import timedelta
from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    import grpc

DOMAIN = "citewell"
DETAILS_KEY = "grpc-status-details-bin"
# The message travels twice in trailers, once percent-encoded, and gRPC drops trailers above 8 KB.
_LONGEST_MESSAGE = 500


def _code(name: str) -> "grpc.StatusCode":
    """A class attribute that is looked up when it is read."""

    class Lookup:
        def __get__(self, *_: object) -> "grpc.StatusCode":
            import grpc

            return grpc.StatusCode[name]

    return cast("grpc.StatusCode", Lookup())


class CitewellError(Exception):
    """An error that a caller may see. Its message is one line; programs go by `reason`.

    Usage:

        try:
            client.research(question, knowledge_bases="hr")
        except citewell.errors.CitewellError as error:
            print(error.reason, error.message)
    """

    code = _code("INTERNAL")
    reason = "INTERNAL"
    # Worded by gRPC or by a foreign server, and so not for passing on: it may name an inner address.
    is_foreign = False

    def __init__(self, message: str, *, reason: str = "", field: str = "", retry_after: float | None = None) -> None:
        self.message = one_line(message, _LONGEST_MESSAGE)
        self.reason = reason or self.reason
        self.field = field
        self.retry_after = retry_after
        super().__init__(self.message)


class InvalidArgument(CitewellError):
    code, reason = _code("INVALID_ARGUMENT"), "INVALID_ARGUMENT"


class NotFound(CitewellError):
    code, reason = _code("NOT_FOUND"), "NOT_FOUND"


class AlreadyExists(CitewellError):
    code, reason = _code("ALREADY_EXISTS"), "ALREADY_EXISTS"


class FailedPrecondition(CitewellError):
    code, reason = _code("FAILED_PRECONDITION"), "FAILED_PRECONDITION"


class ResourceExhausted(CitewellError):
    code, reason = _code("RESOURCE_EXHAUSTED"), "RESOURCE_EXHAUSTED"


class DeadlineExceeded(CitewellError):
    code, reason = _code("DEADLINE_EXCEEDED"), "DEADLINE_EXCEEDED"


class Unauthenticated(CitewellError):
    code, reason = _code("UNAUTHENTICATED"), "UNAUTHENTICATED"


class PermissionDenied(CitewellError):
    code, reason = _code("PERMISSION_DENIED"), "PERMISSION_DENIED"


class Unavailable(CitewellError):
    code, reason = _code("UNAVAILABLE"), "UNAVAILABLE"


_KINDS = CitewellError.__subclasses__()


def one_line(text: str, longest: int) -> str:
    """The text without line breaks or control characters, cut to a length."""
    text = text[: longest * 4]
    line = " ".join((text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)).split())
    return line if len(line) <= longest else line[: longest - 1] + "…"


def to_status(error: CitewellError) -> bytes:
    """The google.rpc.Status that travels in a call's trailers."""
    from google.rpc import error_details_pb2, status_pb2

    status = status_pb2.Status(code=error.code.value[0], message=error.message)
    status.details.add().Pack(error_details_pb2.ErrorInfo(reason=error.reason, domain=DOMAIN))
    if error.field:
        violation = error_details_pb2.BadRequest.FieldViolation(field=error.field, description=error.message)
        status.details.add().Pack(error_details_pb2.BadRequest(field_violations=[violation]))
    if error.retry_after is not None:
        status.details.add().Pack(error_details_pb2.RetryInfo(retry_delay=timedelta(seconds=error.retry_after)))
    return bytes(status.SerializeToString())


def from_rpc_error(failure: "grpc.aio.AioRpcError") -> CitewellError:
    """The error that a server raised, rebuilt from its status."""
    import grpc
    from google.rpc import error_details_pb2, status_pb2

    info, request, retry = error_details_pb2.ErrorInfo(), error_details_pb2.BadRequest(), error_details_pb2.RetryInfo()
    packed = (failure.trailing_metadata() or grpc.aio.Metadata()).get(DETAILS_KEY)
    if isinstance(packed, bytes):
        for detail in status_pb2.Status.FromString(packed).details:
            for message in (info, request, retry):
                detail.Unpack(message)
    error = next((kind for kind in _KINDS if kind.code == failure.code()), CitewellError)(
        failure.details() or failure.code().name,
        reason=info.reason or failure.code().name,
        field=request.field_violations[0].field if request.field_violations else "",
        retry_after=retry.retry_delay.ToTimedelta().total_seconds() if retry.HasField("retry_delay") else None,
    )
    error.code, error.is_foreign = failure.code(), not info.reason
    return error
