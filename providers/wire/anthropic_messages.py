"""Anthropic's Messages protocol."""

import re
from dataclasses import dataclass, field
from typing import Any

from schemawright.providers.envelopes import wrap_output, wrap_tools
from schemawright.providers.messages import (
    Call,
    End,
    Message,
    ModelMessage,
    Request,
    Text,
    ToolResult,
    Usage,
    UserMessage,
)
from schemawright.providers.wire.draft import Draft, DraftPart, as_text
from schemawright.providers.wire.protocol import (
    Ending,
    Json,
    Reader,
    WireProtocol,
    arguments_text,
    count,
    parse_arguments,
)

DEFAULT_MAX_TOKENS = 8192
ENDS = {
    "end_turn": End.DONE,
    "stop_sequence": End.DONE,
    "tool_use": End.CALLS,
    "pause_turn": End.PAUSED,
    "refusal": End.REFUSED,
    "max_tokens": End.TOKEN_LIMIT,
    "model_context_window_exceeded": End.CONTEXT_FULL,
    "schema_enforcement_failed": End.SCHEMA_FAILED,
}
INPUT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


def prompt_body(request: Request) -> Json:
    body: Json = {"model": request.model, "messages": _turns(request.messages)}
    if request.system.strip():
        body["system"] = request.system
    if request.tools:
        body |= wrap_tools(request.tools, "anthropic")
    if request.output:
        body |= wrap_output(request.output, "anthropic")
    if request.show_reasoning:
        body["thinking"] = {"type": "adaptive", "display": "summarized"}
    return body


def stream_body(request: Request) -> Json:
    # No temperature: this version of the API refuses any.
    return prompt_body(request) | {"max_tokens": request.options.max_tokens or DEFAULT_MAX_TOKENS, "stream": True}


def _turns(messages: tuple[Message, ...]) -> list[Json]:
    turns: list[Json] = []
    renamed: dict[str, str] = {}
    for message in messages:
        if isinstance(message, UserMessage):
            role, blocks = "user", [{"type": "text", "text": message.text}]
        elif not isinstance(message, ModelMessage):
            role, blocks = "user", [_result(result, renamed) for result in message.results]
        elif message.native is not None:
            role, blocks = "assistant", message.native
        else:
            # Other providers' ids may hold characters that this API refuses.
            renamed |= {call.id: re.sub(r"[^\w-]", "_", call.id, flags=re.ASCII) for call in message.calls}
            role, blocks = "assistant", _rebuild(message, renamed)
        # The API refuses blank text and empty turns.
        blocks = [block for block in blocks if block["type"] != "text" or block["text"].strip()]
        if turns and turns[-1]["role"] == role:
            turns[-1]["content"] += blocks
        elif blocks:
            turns.append({"role": role, "content": blocks})
    return turns


def _rebuild(message: ModelMessage, renamed: dict[str, str]) -> list[Json]:
    blocks: list[Json] = []
    for part in message.parts:
        if isinstance(part, Text):
            blocks.append({"type": "text", "text": part.text})
        elif isinstance(part, Call):
            arguments = parse_arguments(part.arguments) or {}
            blocks.append({"type": "tool_use", "id": renamed[part.id], "name": part.name, "input": arguments})
    return blocks


def _result(result: ToolResult, renamed: dict[str, str]) -> Json:
    block: Json = {"type": "tool_result", "tool_use_id": renamed.get(result.call.id, result.call.id)}
    if result.is_error:
        return block | {"content": result.content if result.content.strip() else "Error", "is_error": True}
    return block | ({"content": result.content} if result.content.strip() else {})


@dataclass
class _Block:
    native: Json
    part: DraftPart | None = None  # None for a block that is only replayed, such as a server tool's
    input: list[str] = field(default_factory=list)
    closed: bool = False


class MessagesReader(Reader):
    def __init__(self, draft: Draft, request: Request) -> None:
        super().__init__(draft, request)
        self._blocks: list[_Block] = []
        self._by_index: dict[int, _Block] = {}
        self._counts: Json = {}
        self._stop_reason = ""
        self._detail = ""
        self._stopped = False

    def read(self, event: Json) -> None:
        match event.get("type"):
            case "content_block_delta":
                self._extend(self._by_index[event["index"]], event["delta"])
            case "content_block_start":
                self._by_index[event["index"]] = self._start(event["content_block"])
            case "content_block_stop":
                self._close(self._by_index[event["index"]])
            case "message_start":
                self._count(event["message"].get("usage"))
            case "message_delta":
                self._count(event.get("usage"))
                self._note_stop(event["delta"])
            case "message_stop":
                self._stopped = True

    def _start(self, native: Json) -> _Block:
        block = _Block(dict(native))
        match native["type"]:
            case "text":
                block.part = self.draft.begin("text")
                self.draft.write(block.part, native.get("text"))
            case "thinking":
                block.part = self.draft.begin("reasoning")
                self.draft.write(block.part, native.get("thinking"))
            case "tool_use":
                block.part = self.draft.begin_call(native.get("id"), native.get("name"))
        self._blocks.append(block)
        return block

    def _extend(self, block: _Block, delta: Json) -> None:
        match delta.get("type"), block.part:
            case "text_delta", DraftPart(kind="text") as part:
                self.draft.write(part, delta["text"])
            case "thinking_delta", DraftPart(kind="reasoning") as part:
                self.draft.write(part, delta["thinking"])
            case "input_json_delta", DraftPart(kind="call") as part:
                self.draft.write(part, delta["partial_json"])
            case "input_json_delta", None:
                block.input.append(as_text(delta["partial_json"]))
            case "signature_delta", _:
                block.native["signature"] = as_text(block.native.get("signature")) + delta["signature"]
            case "citations_delta", _:
                block.native["citations"] = [*(block.native.get("citations") or []), delta["citation"]]

    def _close(self, block: _Block) -> None:
        block.closed = True
        # A call made by the model's code arrives whole, in the event that starts its block.
        if block.part and block.native.get("input") and not block.part.text:
            self.draft.write(block.part, arguments_text(block.native["input"]))

    def _count(self, usage: Json | None) -> None:
        if usage:
            self._counts |= {name: value for name, value in usage.items() if value is not None}
            inputs = sum(count(self._counts, name) for name in INPUT_COUNTS)
            self.usage = Usage(inputs, count(self._counts, "output_tokens"))

    def _note_stop(self, delta: Json) -> None:
        self._stop_reason = as_text(delta.get("stop_reason")) or self._stop_reason
        if details := delta.get("stop_details"):
            category = f"(category: {details['category']})" if details.get("category") else ""
            self._detail = f"{as_text(details.get('explanation'))} {category}".strip()

    def ending(self) -> Ending:
        end = ENDS.get(self._stop_reason, End.UNKNOWN) if self._stop_reason else End.CUT_OFF
        if end in (End.DONE, End.CALLS, End.PAUSED):
            if not self._stopped or not all(block.closed for block in self._blocks):
                end = End.CUT_OFF
            elif self.has_calls != (end is End.CALLS):
                return Ending(End.UNKNOWN, self._stop_reason, "The stop reason does not fit the reply's tool calls.")
        return Ending(end, self._stop_reason, self._detail)

    def native(self) -> Any:
        return [block.native | _streamed_fields(block) for block in self._blocks]


def _streamed_fields(block: _Block) -> Json:
    match block.part:
        case DraftPart(kind="text") as part:
            return {"text": part.text}
        case DraftPart(kind="reasoning") as part:
            return {"thinking": part.text}
        case DraftPart() as part:
            return {"id": part.id, "input": parse_arguments(part.text) or {}}
    return {"input": parse_arguments("".join(block.input)) or {}} if any(block.input) else {}


PROTOCOL = WireProtocol(
    stream_path="/v1/messages",
    stream_body=stream_body,
    reader=MessagesReader,
    models_path="/v1/models",
    count_path="/v1/messages/count_tokens",
    count_body=prompt_body,
)
