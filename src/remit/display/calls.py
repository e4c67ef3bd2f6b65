"""Tool calls in words. Their arguments are whatever a model wrote, which may be broken JSON."""

import json

from remit.domain.conversation import ToolCall
from remit.domain.wording import headline

_MAIN_ARGUMENTS = ("command", "pattern", "path", "task", "goal", "question", "reason", "summary")


def call_arguments(call: ToolCall) -> dict[str, str]:
    try:
        given = json.loads(call.arguments).items()
        return {
            name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False) for name, value in given
        }
    except (ValueError, AttributeError, RecursionError):
        return {"": call.arguments}


def main_argument(call: ToolCall) -> str:
    """Returns one line of the argument that says most about the call."""
    arguments = call_arguments(call)
    return headline(next((arguments[name] for name in _MAIN_ARGUMENTS if name in arguments), ""), 160)


def describe_call(call: ToolCall) -> str:
    return f"{call.name} {main_argument(call)}".rstrip()
