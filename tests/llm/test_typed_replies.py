import json
from typing import Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, Field

from citewell._server.llm import ModelUnavailable
from citewell._server.llm.replies import UnusableReply, parse_reply
from tests.llm.calls import Place, ask
from tests.support.scripted_model import Fault, Raw, Reply, in_turn

PARIS = {"city": "Paris"}


class Query(BaseModel):
    title: str = Field(description="a few words")
    priority: int = Field(default=3, ge=1, le=5)


class Plan(BaseModel):
    title: str = ""
    kind: Literal["fact", "concept"] | None = None
    queries: list[Query] = Field(default=[], max_length=4)


async def test_the_shape_is_given_as_a_strict_schema_and_in_words(model, connect):
    model.script = {"kind": "fact", "queries": [{"title": "tasks"}]}
    plan = await (await connect()).ask("Plan.", "Why?", into=Plan, max_tokens=50)

    assert plan == Plan(kind="fact", queries=[Query(title="tasks")])
    (request,) = model.requests
    sent = request.body["response_format"]["json_schema"]
    assert sent["strict"] and sent["schema"]["required"] == ["title", "kind", "queries"]
    assert sent["schema"]["$defs"]["Query"] == {
        "type": "object",
        "properties": {"title": {"type": "string", "description": "a few words"}, "priority": {"type": "integer"}},
        "required": ["title", "priority"],
        "additionalProperties": False,
    }
    assert request.system.endswith(
        '{"title": string, "kind": "fact"|"concept"|null, "queries": [{"title": string (a few words), '
        '"priority": integer (min 1; max 5)}, ...] (max items 4)}'
    )


@pytest.mark.parametrize(
    "text",
    [
        '```json\n{"city": "Paris"}\n```',
        '<think>Perhaps {"city": "Rome"}?</think>\n{"city": "Paris"}',
        'Perhaps {"city": "Rome"}?\n</think>\n\n{"city": "Paris"}',
        'Sure! With {braces} and {"a": 1} aside: {"city": "Paris"} I hope that helps :-}',
        '\ufeff{"city": "Paris", "sights": ["a,]", "two\nlines", "</think>",],}',
    ],
)
async def test_json_is_found_wherever_the_model_put_it(model, connect, text):
    model.script = text
    assert await ask(await connect()) == "Paris"
    assert len(model.requests) == 1


async def test_a_bad_reply_is_sent_back_once_with_what_was_wrong(model, connect):
    model.script = in_turn({"city": 7}, PARIS)
    session = await connect()

    assert await ask(session) == "Paris"
    *_, shown, complaint = model.requests[1].body["messages"]
    assert shown == {"role": "assistant", "content": '{"city": 7}'}
    assert "city: Input should be a valid string" in complaint["content"]
    assert session.usage.model_calls == 2


@pytest.mark.parametrize("reply", ["", "I would rather not.", Reply('{"city": "Par', cut_off=True)])
async def test_two_bad_replies_become_a_warning_that_names_the_step(model, connect, reply):
    model.script = reply
    with pytest.raises(ModelUnavailable) as raised:
        await ask(await connect())

    warning = raised.value.warning("intent")
    assert (warning.reason, warning.subject) == ("MODEL_FALLBACK", "intent")
    assert "unusable" in warning.message
    assert len(model.requests) == 2


@pytest.mark.parametrize(
    "text", ['{"queries": [{"title": "a"}, {"title": "b"}, {"ti', '{"error": "no"}', "Use {} here."]
)
def test_a_fragment_or_another_object_does_not_pass_for_an_empty_reply(text):
    with pytest.raises(UnusableReply):
        parse_reply(text, Plan)


@pytest.mark.parametrize(
    ("refused", "kept"), [({"json_schema"}, "json_object"), ({"json_schema", "json_object"}, None)]
)
async def test_a_refused_json_mode_is_stepped_down_and_remembered(model, connect, refused, kept):
    def mode(request):
        return request.body.get("response_format", {}).get("type")

    model.script = lambda request: Fault(400, "This type is unavailable now") if mode(request) in refused else PARIS
    assert await ask(await connect()) == "Paris"
    model.requests.clear()

    assert await ask(await connect()) == "Paris"
    assert [mode(request) for request in model.requests] == [kept]


async def test_other_failures_do_not_cost_later_calls_their_schema(model, connect):
    session = await connect()
    model.script = Fault(400, "Unpaired quote in message")
    with pytest.raises(ModelUnavailable, match="Unpaired quote"):
        await ask(session)
    model.requests.clear()

    model.script = in_turn(Fault(500), PARIS)
    await ask(session)
    assert [request.schema_name for request in model.requests] == ["Place", "Place"]


async def test_a_reasoning_models_parameters_are_learned(model, connect):
    def script(request):
        if "max_tokens" in request.body:
            return Fault(400, "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.")
        return Fault(400, "'temperature' does not support 0.2") if "temperature" in request.body else PARIS

    model.script = script
    session = await connect(api_key="x")
    assert [await ask(session), await ask(session)] == ["Paris", "Paris"]
    assert len(model.requests) == 4
    assert (model.requests[-1].body["max_completion_tokens"], model.requests[-1].schema_name) == (8292, "Place")


async def test_a_refusal_is_not_asked_again(model, connect):
    model.script = Raw(json.dumps({"choices": [{"message": {"content": None, "refusal": "No."}}]}))
    with pytest.raises(ModelUnavailable, match="refused"):
        await ask(await connect())
    assert len(model.requests) == 1


async def test_the_same_call_sends_the_same_request(model, connect):
    await ask(await connect())
    await ask(await connect())
    assert model.requests[0].body == model.requests[1].body


@given(st.text(), st.lists(st.text()), st.text(st.characters(exclude_characters="{")), st.text())
def test_any_object_survives_any_prose_around_it(city, sights, before, after):
    place = Place(city=city, sights=sights)
    assert parse_reply(before + place.model_dump_json() + after, Place) == place


@given(
    st.lists(st.sampled_from(["{", "}", "[", "]", '"', '"city"', ":", ",", "\\", '"\\ud800"', "NaN", "1"])).map("".join)
)
def test_any_text_gives_a_value_or_a_complaint(text):
    try:
        assert parse_reply(text, Place).city.encode() is not None
    except UnusableReply as problem:
        assert str(problem)
