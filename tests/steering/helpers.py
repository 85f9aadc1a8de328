import grpc
import pytest

from citewell import v1 as pb
from citewell.errors import from_rpc_error

BOTH = pb.Steering(clarify=True, review_outline=True)
REVIEW = pb.Steering(review_outline=True)


async def pause_of(gateway, run_id, number):
    """Waits for the pause with this number."""
    call = gateway.stub.Watch(pb.WatchRequest(run_id=run_id))
    try:
        async for response in call:
            if response.event.pause.number == number:
                return response.event.pause
    finally:
        call.cancel()
    raise AssertionError(f"The run ended without pause {number}: {response.event.text}")


async def respond(gateway, run_id, number, **feedback):
    return (await gateway.stub.Respond(pb.RespondRequest(run_id=run_id, pause_number=number, feedback=feedback))).run


async def refusal(call):
    with pytest.raises(grpc.aio.AioRpcError) as raised:
        await call
    return from_rpc_error(raised.value)


def headings(plan):
    return [section.heading for section in plan.outline]
