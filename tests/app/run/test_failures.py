import pytest

from schemawright.app.run import events, run
from tests.loopback import Turn, dead_url

DONE = Turn("Done.")
SPOILT = {"text": "Spoilt text", "calls": [("get_order_status", {"order_id": "spoilt"})]}


async def assert_unused(chat, turn, outcome, requests):
    await chat.send(Turn("Earlier answer."))
    report = await chat.send(turn)
    assert (report.outcome, report.answer, report.calls) == (outcome, None, [])
    assert len(chat.server.requests) - 1 == requests and report.message
    await chat.send(DONE)
    assert "Earlier answer." in chat.history
    assert not any("spoilt" in str(request.body).lower() for request in chat.server.requests)


@pytest.mark.parametrize(
    ("fault", "outcome", "requests"),
    [
        ({"stop": "refusal"}, "refused", 1),
        ({"cut_off": True}, "truncated", 3),
        ({"drop": True}, "truncated", 3),
        ({"stop": "token_limit"}, "truncated", 3),
        ({"stop": "a_reason_from_the_future"}, "error", 1),
        ({"error": "Overloaded"}, "error", 3),
    ],
)
async def test_an_unusable_reply_runs_nothing_and_stays_out_of_the_conversation(chat, fault, outcome, requests):
    await assert_unused(chat, Turn(**SPOILT, **fault), outcome, requests)


@pytest.mark.parametrize("wire", ["anthropic"])
@pytest.mark.parametrize(
    ("stop", "outcome", "requests"),
    [("schema_enforcement_failed", "error", 3), ("model_context_window_exceeded", "truncated", 1)],
)
async def test_anthropics_own_stop_reasons(chat, stop, outcome, requests):
    await assert_unused(chat, Turn(**SPOILT, stop=stop), outcome, requests)


async def test_valid_json_in_a_reply_that_was_cut_short_is_no_answer(chat):
    chat.offer({"nothing": {"type": "object", "properties": {}, "additionalProperties": False}}, "output")
    assert (await chat.send(Turn("{}"), output="nothing")).answer == {}
    assert (await chat.send(Turn("{}", cut_off=True), output="nothing")).answer is None


async def test_an_empty_reply_is_no_answer(chat):
    assert (await chat.send(Turn(" "))).outcome == "empty"


async def test_a_resend_is_the_same_request_and_can_succeed(chat):
    report = await chat.send(Turn(**SPOILT, cut_off=True), DONE)
    assert (report.answer, report.calls) == ("Done.", [])
    assert chat.server.requests[0].body == chat.body


async def test_the_token_limit_is_raised_above_what_was_used(chat):
    used = 8192 if chat.wire == "anthropic" else 100_000
    await chat.send(Turn("A", stop="token_limit", usage=(1, used)), DONE)
    options = chat.body.get("generationConfig", chat.body)
    assert [value for key, value in options.items() if key.startswith("max")] == [2 * used]


async def test_a_run_is_truncated_if_the_higher_limit_is_refused(chat):
    report = await chat.send(Turn("A", stop="token_limit"), Turn(status=400, error="max_tokens is too large"))
    assert report.outcome == "truncated" and "max_tokens is too large" in report.message


@pytest.mark.parametrize("wire", ["anthropic"])
async def test_a_paused_turn_is_sent_back(chat):
    assert (await chat.send(Turn("So far.", stop="pause_turn"), DONE)).answer == "Done."
    assert chat.body["messages"][-1] == {"role": "assistant", "content": [{"type": "text", "text": "So far."}]}


@pytest.mark.parametrize(
    ("status", "wait", "words", "requests"),
    [
        (401, None, "did not accept the key", 1),
        (400, None, "rejected the request", 1),
        (429, "0", "rate limit", 3),
        (429, "3600", "rate limit", 1),
    ],
)
async def test_an_http_error_is_told_plainly_with_the_providers_words(chat, status, wait, words, requests):
    report = await chat.send(Turn(status=status, error="Its own words.", headers={"retry-after": wait} if wait else {}))
    assert (report.outcome, len(chat.server.requests)) == ("error", requests)
    assert words in report.message and "Its own words." in report.message


async def test_a_dead_server_fails_the_run(shop, spec):
    report = await run(shop, "Hi", spec, base_url=dead_url())
    assert report.outcome == "error" and "Could not reach" in report.message


TEXT = {"type": "object", "properties": {"text": {"type": "string"}}}
NOTE = {
    "type": "object",
    "properties": {
        "lines": {"type": "array", "items": TEXT},
        "by_day": {"type": "object", "additionalProperties": TEXT},
        "author": {"$ref": "#/definitions/Person"},
    },
    "definitions": {"Person": {"type": "object", "properties": {"mail": {"type": "string"}}}},
}


def way_to(name, schema):
    """The keys that lead to the first field of that name."""
    for key, value in schema.items() if isinstance(schema, dict) else enumerate(schema):
        if key == name:
            return [key]
        if isinstance(value, dict | list) and (rest := way_to(name, value)):
            return [str(key), *rest]
    return None


@pytest.mark.parametrize("wire", ["anthropic", "openai-responses", "openai-chat"])  # the ones that reshape a map
@pytest.mark.parametrize(
    ("fields", "pointer"),
    [
        (["lines", "text"], "/properties/lines/items/properties/text"),
        (["by_day", "text"], "/properties/by_day/additionalProperties/properties/text"),
        (["mail"], "/definitions/Person/properties/mail"),
    ],
)
async def test_a_rejection_of_the_adapted_schema_leads_to_the_source_field(chat, fields, pointer):
    chat.offer({"other": TEXT, "notes/add": NOTE})

    def reject(request):
        name, tool = list(chat.tools.items())[1]
        schema, steps = tool.get("input_schema") or tool["parameters"], []
        for field in fields:
            for step in way_to(field, schema):
                steps.append(step)
                schema = schema[int(step) if isinstance(schema, list) else step]
        if chat.wire == "anthropic":
            return Turn(status=400, error=f"tools.1.custom.input_schema.{'.'.join(steps)}: not supported")
        return Turn(status=400, error=f"Invalid schema for function '{name}': In context={tuple(steps)}, no.")

    report = await chat.send(reject)
    assert (report.steps[-1]["tool"], report.steps[-1]["pointer"]) == ("notes/add", pointer)
    assert chat.seen(events.Errored)[0].explanation.findings == []


async def test_a_rejection_that_names_no_tool_blames_none(chat):
    await chat.send(Turn(status=400, error="The model does not exist."))
    assert chat.seen(events.Errored)[0].explanation is None
