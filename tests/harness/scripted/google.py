"""Google's Gemini API."""

import json
import re

from harness.scripted.seen import Turn, as_object, require
from harness.scripted.steps import Call
from harness.scripted.streams import server_event
from harness.scripted.streams import sign as seal

BASE = ""
ERRORS = {
    400: "INVALID_ARGUMENT",
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    503: "UNAVAILABLE",
}


def read(seen):
    route = r"/v1beta/models/[^:]+:streamGenerateContent\?alt=sse"
    require(re.fullmatch(route, seen.path), f"no such route: {seen.path}")
    read_body(seen)


def read_body(seen):
    body = seen.body
    seen.schemas = {
        function["name"]: function.get("parametersJsonSchema") or function["parameters_json_schema"]
        for tool in body.get("tools", [])
        for function in tool["functionDeclarations"]
    }
    seen.forced = body.get("toolConfig", {}).get("functionCallingConfig", {}).get("mode") == "ANY"
    seen.system = "".join(part["text"] for part in body.get("systemInstruction", {}).get("parts", []))
    for content in body["contents"]:
        parts = content.get("parts")
        require(parts, "contents.parts must not be empty")
        if content["role"] == "model":
            turn = _model(parts)
            after_user = seen.turns and seen.turns[-1].role != "assistant"
            require(after_user or not turn.calls, "a function call turn must come right after a user turn")
            seen.turns.append(turn)
        else:
            seen.turns += map(_user, parts)


def _model(parts):
    turn = Turn("assistant", "".join(part.get("text", "") for part in parts if not part.get("thought")))
    for part in parts:
        if function := part.get("functionCall"):
            require(re.match("[A-Za-z_]", function["name"]), "a function's name must start with a letter")
            if not turn.calls:
                require(part.get("thoughtSignature"), "Function call is missing a thought_signature")
                turn.reasoning = part["thoughtSignature"]
            arguments = json.dumps(function.get("args", {}), ensure_ascii=False)
            turn.calls.append(Call(function["name"], arguments, function.get("id")))
    require(turn.text or turn.calls, "Unable to submit request because it must have a text parameter")
    return turn


def _user(part):
    if response := part.get("functionResponse"):
        require(response.get("name"), "function_response.name cannot be empty")
        text = "".join(map(str, response["response"].values()))
        images = [image for inner in response.get("parts", []) for image in _images(inner)]
        return Turn("tool", text, call_id=response.get("id"), images=images)
    require(part.get("text") or _images(part), "Unable to submit request because it must have a text parameter")
    return Turn("user", part.get("text", ""), images=_images(part))


def _images(part):
    blob = part.get("inlineData") or part.get("inline_data")
    return [blob["data"].replace("-", "+").replace("_", "/")] if blob else []


def events(answer, number):
    parts = [{"text": answer.text}] if answer.text else []
    finish = {"finishReason": "MAX_TOKENS" if answer.cut_off else "STOP"}
    for call in answer.calls:
        # Gemini parses arguments itself, and withholds a call that it cannot parse.
        if (arguments := as_object(call.arguments)) is not None:
            parts.append({"functionCall": {"id": call.id, "name": call.name, "args": arguments}})
        elif not answer.cut_off:
            message = f"Malformed function call: {call.arguments}"
            finish = {"finishReason": "MALFORMED_FUNCTION_CALL", "finishMessage": message}
    if answer.reasoning:
        for signed in ([part for part in parts if "functionCall" in part] or parts)[:1]:
            signed["thoughtSignature"] = seal(answer.reasoning)
        parts.insert(0, {"text": answer.reasoning, "thought": True})
    usage = {
        "promptTokenCount": answer.usage.input_tokens,
        "cachedContentTokenCount": answer.usage.cached_tokens,
        "candidatesTokenCount": answer.usage.output_tokens,
        "totalTokenCount": answer.usage.tokens,
    }
    content = [_event(number, {"content": {"role": "model", "parts": [p]}}) for p in parts or [{"text": ""}]]
    return content, [_event(number, finish, usageMetadata=usage)]


def _event(number, candidate, **fields):
    return server_event({"candidates": [candidate], "modelVersion": "scripted", "responseId": str(number), **fields})


def error_body(status, message):
    return {"error": {"code": status, "message": message, "status": ERRORS.get(status, "INTERNAL")}}


def error_event(message, code):
    return server_event(error_body(500, message))
