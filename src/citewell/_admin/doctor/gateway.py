"""Calls a running gateway as a client does."""

from collections.abc import Iterator
from functools import partial

import grpc

from citewell import v1 as pb
from citewell._server.auth.client import Remote
from citewell.errors import InvalidArgument, from_rpc_error

from .checks import Check, Outcome, fault, ok

_REFUSALS = (grpc.StatusCode.UNAUTHENTICATED, grpc.StatusCode.PERMISSION_DENIED)
_IF_UNREACHABLE = "Start `citewell serve` there, or correct --server."


def checks(address: str, timeout_s: float) -> Iterator[Check]:
    if address:
        yield Check("server", partial(_call, address, timeout_s))


async def _call(address: str, timeout_s: float) -> Outcome:
    try:
        remote = Remote.parse(address)
    except InvalidArgument as error:
        return fault(error.message, "Correct --server, CITEWELL_API_KEY or CITEWELL_SERVER_CA_FILE.")
    async with remote.channel() as channel:
        try:
            await pb.ResearchServiceStub(channel).ListRuns(pb.ListRunsRequest(page_size=1), timeout=timeout_s)
        except grpc.aio.AioRpcError as failure:
            return _refused(failure, remote)
        try:
            listing = pb.ListKnowledgeBasesRequest(page_size=1)
            await pb.KnowledgeServiceStub(channel).ListKnowledgeBases(listing, timeout=timeout_s)
        except grpc.aio.AioRpcError as failure:
            remedy = "Start `citewell serve search`, or correct the gateway's CITEWELL_SEARCH_ADDRESS."
            return fault(f"{remote.target} answers, but its search service does not ({failure.code().name}).", remedy)
    return ok(f"{remote.target} answers{' over TLS' * remote.tls}, and reaches its database and search service.")


def _refused(failure: grpc.aio.AioRpcError, remote: Remote) -> Outcome:
    error = from_rpc_error(failure)
    if error.code in _REFUSALS:
        return fault(error.message, "Set CITEWELL_API_KEY to a key from `citewell keys create`, or to a token.")
    if error.reason in ("UNAVAILABLE", "DEADLINE_EXCEEDED", "UNIMPLEMENTED"):
        return fault(remote.why_unreachable(failure.details() or ""), _IF_UNREACHABLE)
    return fault(error.message, "Run `citewell doctor` where the gateway runs, and read its log.")
