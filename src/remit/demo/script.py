"""The scripted model's replies, which depend only on the request."""

import json
import tomllib
from functools import cache
from importlib import resources
from typing import Any

from pydantic import BaseModel

from remit.agents.tokens import tokens_in
from remit.domain.conversation import Reply, ToolCall, Usage
from remit.domain.order import Mode

Step = dict[str, Any]

_NO_PART = "The demo's model is scripted, and has no part written for this. Try it with a real model."


class Part(BaseModel):
    request: str
    mode: Mode = "manager"
    draft: bool = False
    after: list[int] = []
    priority: int = 0
    assignee: str | None = None
    paths: list[str] = []
    acceptance: list[str] = []
    forms: dict[str, Step] = {}
    """Answers to forms other than the scope and the verdict."""
    steps: list[Step] = [{"tool": "finish", "summary": _NO_PART}]


class Branch(BaseModel):
    name: str
    message: str
    files: dict[str, str]


class Script(BaseModel):
    files: dict[str, str]
    branch: Branch
    tickets: list[Part]
    others: list[Part]


@cache
def script() -> Script:
    return Script.model_validate(tomllib.loads(resources.files(__package__).joinpath("shop.toml").read_text("utf-8")))


def part_for(body: dict[str, Any]) -> Part:
    prompt = body["messages"][1]["content"]
    # A sub-agent is given the whole request too, so its own task is looked for first.
    parts = (part for part in (*script().others, *script().tickets) if f">\n{part.request}\n<" in prompt)
    return next(parts, Part(request=""))


def reply_to(body: dict[str, Any]) -> Reply:
    messages, offered = body["messages"], [tool["function"]["name"] for tool in body.get("tools", ())]
    part = part_for(body)
    forms: dict[str, Step] = {
        "scope": {"paths": part.paths, "acceptance": part.acceptance},
        "verdict": {"done": True, "gaps": [], "unrequested": []},
        **part.forms,
    }
    if len(offered) == 1:
        steps = [{"tool": offered[0], **forms.get(offered[0], {})}]
    else:
        steps = _steps_of_turn(part.steps, sum(message["role"] == "assistant" for message in messages))
    calls = tuple(_call(step, f"call-{len(messages)}-{number}") for number, step in enumerate(steps))
    output = sum(tokens_in(call.arguments) for call in calls)
    usage = Usage(input_tokens=tokens_in(json.dumps(body)), output_tokens=output)
    return Reply(text=steps[0].get("say", ""), calls=calls, usage=usage)


def _steps_of_turn(steps: list[Step], number: int) -> list[Step]:
    """After the last turn, that turn repeats."""
    turns: list[list[Step]] = []
    for step in steps:
        if not step.get("with_last"):
            turns.append([])
        turns[-1].append(step)
    return turns[min(number, len(turns) - 1)]


def _call(step: Step, id: str) -> ToolCall:
    arguments = {name: value for name, value in step.items() if name not in ("tool", "with_last", "say")}
    return ToolCall(id=id, name=step["tool"], arguments=json.dumps(arguments, ensure_ascii=False))
