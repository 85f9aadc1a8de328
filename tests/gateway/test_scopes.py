"""Private text goes only where its caller sent it: to no place, model or provider that was not named."""

import grpc
import pytest

from citewell import v1 as pb
from citewell._client.options import unasked_request
from tests.gateway.helpers import QUESTION, start_run
from tests.steering.helpers import refusal

FOLLOW_UP = {"conversation_id": "talk", "follow_up": True}
NOWHERE = [
    {},
    {"knowledge_bases": []},
    {"web": False},
    {"exclude_domains": ["example.org"]},
    {"published_after": {"seconds": 1}},
    {"share_private_queries": True},
    {"source_ids": ["a"]},
]


async def test_a_scope_that_names_no_place_is_refused(gateway, services):
    first = (await gateway.ask(QUESTION, scope={"knowledge_bases": ["exec"]}, conversation_id="talk")).run
    searches = services.calls.copy()
    for scope in NOWHERE:
        refining = pb.RefineRequest(run_id=first.id, action="REFINE_ACTION_NEW_TASK", instruction="Why?", scope=scope)
        for call in (
            gateway.ask(QUESTION, scope=scope),
            gateway.ask(QUESTION, scope=scope, **FOLLOW_UP),
            gateway.stub.Verify(pb.VerifyRequest(text="Otters hold hands.", scope=scope)),
            gateway.stub.Refine(refining).read(),
        ):
            error = await refusal(call)
            assert (error.code, error.reason) == (grpc.StatusCode.INVALID_ARGUMENT, "SCOPE_EMPTY")
    assert services.calls - searches == {}


@pytest.mark.slow
async def test_a_provider_or_a_domain_is_a_place_and_takes_nothing_from_the_last_run(gateway):
    await gateway.ask(QUESTION, scope={"knowledge_bases": ["exec"]}, conversation_id="talk")
    for scope in ({"providers": ["arxiv"]}, {"include_domains": ["example.org"]}):
        used = (await gateway.ask(QUESTION, scope=scope, **FOLLOW_UP)).run.request.scope
        assert used.web and not used.knowledge_bases


def test_in_the_client_filters_alone_narrow_the_web():
    assert unasked_request("report", {"exclude_domains": "example.org"}).scope.web
    assert not unasked_request("report", {"exclude_domains": "example.org", "knowledge_bases": []}).scope.web
    assert not unasked_request("report", {"exclude_domains": "example.org", **FOLLOW_UP}).scope.web
    assert not unasked_request("report", {}).HasField("scope")


@pytest.mark.slow
async def test_a_follow_up_inherits_the_profile_and_the_language_but_no_leave_to_share(gateway, services):
    scope = {"knowledge_bases": ["exec"], "web": True, "share_private_queries": True}
    await gateway.ask(QUESTION, scope=scope, model_profile="own", language="de", conversation_id="talk")
    request = (await gateway.ask("And seals?", **FOLLOW_UP)).run.request
    assert (request.model_profile, request.language, request.scope.knowledge_bases) == ("own", "de", ["exec"])
    assert not request.scope.share_private_queries
    assert {call.options.model_profile for call in services.requests["plan"] + services.requests["restate"]} == {"own"}
    request = (await gateway.ask("And eels?", model_profile="local", language="zh", **FOLLOW_UP)).run.request
    assert (request.model_profile, request.language) == ("local", "zh")


async def test_a_follow_up_to_a_run_that_did_not_succeed_keeps_off_the_web(gateway, services):
    hold = services.hold("plan")
    first = await start_run(gateway, scope={"knowledge_bases": ["exec"]}, model_profile="own", conversation_id="talk")
    await gateway.stub.Cancel(pb.CancelRequest(run_id=first))
    hold.released.set()
    request = (await gateway.ask("And seals?", **FOLLOW_UP)).run.request
    assert (request.model_profile, request.scope.knowledge_bases, request.scope.web) == ("own", ["exec"], False)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("base", "profile", "is_told"), [("staff", "", True), ("exec", "hosted", True), ("staff", "hosted", False)]
)
async def test_another_model_hears_of_a_private_turn_only_if_it_gets_its_sources(
    gateway, services, base, profile, is_told
):
    await gateway.ask(QUESTION, scope={"knowledge_bases": ["exec"]}, model_profile="own", conversation_id="talk")
    run = (await gateway.ask("And seals?", scope={"knowledge_bases": [base]}, model_profile=profile, **FOLLOW_UP)).run
    assert [turn.question for each in services.requests["restate"] for turn in each.turns] == [QUESTION] * is_told
    assert [warning.reason for warning in run.warnings] == ["TURNS_WITHHELD"] * (not is_told)


async def test_the_id_of_a_run_that_has_a_conversation_does_not_send_a_follow_up_to_the_web(gateway):
    first = (await gateway.ask(QUESTION, scope={"knowledge_bases": ["exec"]}, conversation_id="talk")).run
    error = await refusal(gateway.ask("And seals?", conversation_id=first.id, follow_up=True))
    assert error.field == "conversation_id" and "'talk'" in error.message
