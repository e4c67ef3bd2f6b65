"""A scripted agent that speaks the Agent Client Protocol. It needs only the standard library.

Its argument is a JSON file. Under `turns`, each key is a cue with the steps to take; of the cues in a prompt,
the one that stands last is played. With `loads`, it keeps its session in its home folder.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

SCRIPT = json.loads(Path(sys.argv[1]).read_text())
MEMORY = Path.home() / "prompts.json"
prompts = []
calls = iter(range(10**9))


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def update(kind, /, **fields):
    send(method="session/update", params={"sessionId": "s", "update": {"sessionUpdate": kind, **fields}})


def ask(method, **params):
    send(id="q", method=method, params={"sessionId": "s", **params})
    return json.loads(sys.stdin.readline())


def tool(kind, work, **fields):
    call = {"toolCallId": f"{os.getpid()}-{next(calls)}", "title": kind, "kind": kind, **fields}
    update("tool_call", status="pending", **call)
    options = [{"optionId": kind, "name": kind, "kind": kind} for kind in ("allow_always", "allow_once", "reject_once")]
    answer = ask("session/request_permission", toolCall={"toolCallId": call["toolCallId"]}, options=options)
    chosen = answer.get("result", {}).get("outcome", {}).get("optionId")
    text = work() if chosen == "allow_once" else "refused"
    content = [{"type": "content", "content": {"type": "text", "text": text}}]
    update("tool_call_update", toolCallId=call["toolCallId"], status="completed", content=content)


def bash(command):
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run(["bash", "-c", command], text=True, **streams).stdout


def say(text):
    for part in (text[: len(text) // 2], text[len(text) // 2 :]):
        update("agent_message_chunk", content={"type": "text", "text": part})


def edit(path, content):
    file = Path(path).absolute()
    tool("edit", lambda: str(file.write_text(content)), locations=[{"path": str(file)}])


def through_client(method, path, more):
    answer = ask(method, path=str(Path(path).absolute()), **more)
    tool("other", lambda: json.dumps(answer.get("result") or answer.get("error")))


def flood(stream, megabytes):
    for _ in range(megabytes):
        getattr(sys, stream).write("x" * 2**20)


STEPS = {
    "say": say,
    "edit": edit,
    "shell": lambda command: tool("execute", lambda: bash(command), rawInput={"command": command}),
    "unasked": bash,
    "fetch": lambda: tool("fetch", lambda: "fetched"),
    "client": through_client,
    "recall": lambda: tool("think", lambda: json.dumps(prompts)),
    "cost": lambda total: update("usage_update", used=1, size=9, cost={"amount": total, "currency": "USD"}),
    "print": lambda text: print(text, flush=True),
    "flood": flood,
    "hang": lambda: time.sleep(600),
    "crash": sys.exit,
}


def play(id, prompt):
    prompts.append(prompt)
    MEMORY.write_text(json.dumps(prompts))
    for name, *arguments in SCRIPT["turns"][max(SCRIPT["turns"], key=prompt.rfind)]:
        if name == "error":
            return send(id=id, error={"code": arguments[0], "message": arguments[1]})
        STEPS[name](*arguments)
    usage = {"inputTokens": 60, "cachedReadTokens": 40, "outputTokens": 10, "totalTokens": 110}
    return send(id=id, result={"stopReason": "end_turn", "usage": usage})


while line := sys.stdin.readline():
    request = json.loads(line)
    match request.get("method"):
        case "initialize":
            able = {"loadSession": SCRIPT["loads"]}
            send(id=request["id"], result={"protocolVersion": 1, "agentCapabilities": able})
        case "session/new":
            assert Path(request["params"]["cwd"]) == Path.cwd()
            send(id=request["id"], result={"sessionId": "s"})
        case "session/load":
            prompts += json.loads(MEMORY.read_text())
            say("An old message, replayed.")
            send(id=request["id"], result=None)
        case "session/prompt":
            play(request["id"], request["params"]["prompt"][0]["text"])
