"""One scripted model for every contender: it runs given commands through whichever shell tool it is offered."""

import json
import os
import time

from harness.loopback import LoopbackServer
from harness.scripted.openai_chat import END_OF_CHAT, chat_chunks
from harness.scripted.streams import server_event
from remit.domain.conversation import Reply, ToolCall, Usage

SHELLS = ("shell", "bash", "execute", "terminal")
CACHED_PRICE = 0.1
SUMMARY = "The commands have run in order so far, and the rest remain. " * 30
FORMS = {
    "scope": {"paths": ["**"], "acceptance": ["The commands have run"]},
    "verdict": {"done": True, "gaps": [], "unrequested": []},
    "summary": {"goal": SUMMARY, "progress": [], "decisions": [], "next_steps": []},
}


class Pacer(LoopbackServer):
    def __init__(self, commands):
        super().__init__()
        self.url = f"{self.origin}/v1"
        self.left = list(commands)
        self.step_seconds = []
        """From each reply that holds a command to the request that carries its result."""
        self.first_request_bytes = 0
        self.billed_bytes = 0.0
        self._last_prompts = {}
        self._commanded_at = None
        self._replies = 0

    def respond(self, exchange, raw):
        if self._commanded_at:
            self.step_seconds.append(time.perf_counter() - self._commanded_at)
        body = json.loads(raw)
        tools = tuple(tool["function"]["name"] for tool in body.get("tools") or ())
        shell = next((name for name in SHELLS if name in tools), None)
        if shell and not self.first_request_bytes:
            self.first_request_bytes = len(raw)
        self._bill(tools, json.dumps([body.get("tools"), body["messages"]]))
        commanding = bool(shell and self.left)
        self._send(exchange, self._reply(tools, shell, len(raw)), stream=body.get("stream"))
        self._commanded_at = time.perf_counter() if commanding else None

    def _bill(self, tools, prompt):
        """What repeats the start of the last request with the same tools is cached."""
        cached = len(os.path.commonprefix([prompt, self._last_prompts.get(tools, "")]))  # noqa: RUF071
        self.billed_bytes += len(prompt) - cached + cached * CACHED_PRICE
        self._last_prompts[tools] = prompt

    def _reply(self, tools, shell, size):
        self._replies += 1
        usage = Usage(input_tokens=size // 4, output_tokens=20)
        if shell and self.left:
            name, arguments = shell, {"command": self.left.pop(0)}
        elif shell == "bash":
            name, arguments = shell, {"command": "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"}
        elif "finish" in tools:
            name, arguments = "finish", {"summary" if shell == "shell" else "message": "Done."}
        elif tools and tools[0] in FORMS:
            name, arguments = tools[0], FORMS[tools[0]]
        else:
            return Reply(text="Done." if shell else SUMMARY, usage=usage)
        call = ToolCall(id=f"call_{self._replies}", name=name, arguments=json.dumps(arguments))
        return Reply(calls=(call,), usage=usage)

    def _send(self, exchange, reply, *, stream):
        *_, last, usage = chunks = list(chat_chunks(reply))
        if stream:
            events = b"".join(map(server_event, chunks)) + END_OF_CHAT
            exchange.send_whole(200, events, {"Content-Type": "text/event-stream"})
            return
        calls = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for call in reply.calls
        ]
        message = {"role": "assistant", "content": reply.text, "tool_calls": calls or None}
        choice = {"index": 0, "message": message, "finish_reason": last["choices"][0]["finish_reason"]}
        whole = usage | {"object": "chat.completion", "choices": [choice]}
        exchange.send_whole(200, json.dumps(whole).encode(), {"Content-Type": "application/json"})
