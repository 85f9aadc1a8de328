"""Citewell's errors, and their form on the wire."""

from datetime import timedelta

import grpc
from google.rpc import error_details_pb2, status_pb2

DOMAIN = "citewell"
DETAILS_KEY = "grpc-status-details-bin"
# The message travels twice in trailers, once percent-encoded, and gRPC drops trailers above 8 KB.
_LONGEST_MESSAGE = 500


class CitewellError(Exception):
    """An error that a caller may see. Its message is one line; programs go by `reason`."""

    code = grpc.StatusCode.INTERNAL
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
    code, reason = grpc.StatusCode.INVALID_ARGUMENT, "INVALID_ARGUMENT"


class NotFound(CitewellError):
    code, reason = grpc.StatusCode.NOT_FOUND, "NOT_FOUND"


class AlreadyExists(CitewellError):
    code, reason = grpc.StatusCode.ALREADY_EXISTS, "ALREADY_EXISTS"


class FailedPrecondition(CitewellError):
    code, reason = grpc.StatusCode.FAILED_PRECONDITION, "FAILED_PRECONDITION"


class ResourceExhausted(CitewellError):
    code, reason = grpc.StatusCode.RESOURCE_EXHAUSTED, "RESOURCE_EXHAUSTED"


class DeadlineExceeded(CitewellError):
    code, reason = grpc.StatusCode.DEADLINE_EXCEEDED, "DEADLINE_EXCEEDED"


class Unauthenticated(CitewellError):
    code, reason = grpc.StatusCode.UNAUTHENTICATED, "UNAUTHENTICATED"


class PermissionDenied(CitewellError):
    code, reason = grpc.StatusCode.PERMISSION_DENIED, "PERMISSION_DENIED"


class Unavailable(CitewellError):
    code, reason = grpc.StatusCode.UNAVAILABLE, "UNAVAILABLE"


_BY_CODE = {kind.code: kind for kind in CitewellError.__subclasses__()}


def one_line(text: str, longest: int) -> str:
    """The text without line breaks or control characters, cut to a length."""
    line = " ".join("".join(c if c.isprintable() else " " for c in text[: longest * 4]).split())
    return line if len(line) <= longest else line[: longest - 1] + "…"


def to_status(error: CitewellError) -> bytes:
    """The google.rpc.Status that travels in a call's trailers."""
    status = status_pb2.Status(code=error.code.value[0], message=error.message)
    status.details.add().Pack(error_details_pb2.ErrorInfo(reason=error.reason, domain=DOMAIN))
    if error.field:
        violation = error_details_pb2.BadRequest.FieldViolation(field=error.field, description=error.message)
        status.details.add().Pack(error_details_pb2.BadRequest(field_violations=[violation]))
    if error.retry_after is not None:
        status.details.add().Pack(error_details_pb2.RetryInfo(retry_delay=timedelta(seconds=error.retry_after)))
    return bytes(status.SerializeToString())


def from_rpc_error(failure: grpc.aio.AioRpcError) -> CitewellError:
    """The error that a server raised, rebuilt from its status."""
    info, request, retry = error_details_pb2.ErrorInfo(), error_details_pb2.BadRequest(), error_details_pb2.RetryInfo()
    packed = (failure.trailing_metadata() or grpc.aio.Metadata()).get(DETAILS_KEY)
    if isinstance(packed, bytes):
        for detail in status_pb2.Status.FromString(packed).details:
            for message in (info, request, retry):
                detail.Unpack(message)
    error = _BY_CODE.get(failure.code(), CitewellError)(
        failure.details() or failure.code().name,
        reason=info.reason or failure.code().name,
        field=request.field_violations[0].field if request.field_violations else "",
        retry_after=retry.retry_delay.ToTimedelta().total_seconds() if retry.HasField("retry_delay") else None,
    )
    error.code, error.is_foreign = failure.code(), not info.reason
    return error
