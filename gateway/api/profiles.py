"""The model profiles that a caller may use. Only the services know them."""

from contextlib import suppress

from citewell import v1 as pb
from citewell._server.rpc.calls import outgoing
from citewell.errors import DeadlineExceeded, FailedPrecondition, Unavailable

from ..runtime.services import Services, ask_now, retrying

_TIMEOUT_S = 10


async def find_profile(services: Services, request: pb.FindModelProfileRequest) -> pb.FindModelProfileResponse:
    wanted = pb.FindProfileRequest(name=request.name, base_url=request.base_url, model=request.model)
    found: pb.FindProfileResponse = await ask_now(services.intent.FindProfile, wanted, "intent")
    return pb.FindModelProfileResponse(name=found.name, has_model=found.has_model)


async def check_profile(services: Services, name: str, *, needs_model: bool = False) -> None:
    """Refuses a request at once that would fail at its first step."""
    if needs_model:
        found = await find_profile(services, pb.FindModelProfileRequest(name=name))
        if not found.has_model:
            message = f"A language model is required, but the profile '{found.name}' has none."
            raise FailedPrecondition(message, reason="MODEL_REQUIRED", field="require_model")
        return
    wanted = pb.FindProfileRequest(name=name)
    # Every service checks again, so a run is still accepted while this one restarts.
    with suppress(Unavailable, DeadlineExceeded):
        await retrying(lambda: services.intent.FindProfile(wanted, **outgoing(_TIMEOUT_S)), 0, "intent")
