"""Each API's processor time on the host: to load, and for a call."""

import asyncio
import statistics
import subprocess
import sys
import time
import tomllib

from harness.scripted import APIS, ScriptedModel, call
from remit.domain.conversation import Prompt, Reply, Request, ToolCall, ToolResult
from remit.models import Models
from remit.settings.user import Settings


def history(steps):
    messages = [Prompt(text="Fix the cart.")]
    for step in range(steps):
        read = ToolCall(id=f"step_{step}", name="read_file", arguments='{"path": "src/cart.py"}')
        messages += [
            Reply(calls=(read,)),
            ToolResult(call_id=read.id, name=read.name, text="a line of code\n" * 200),
        ]
    return Request(system="You mend code.", messages=tuple(messages))


async def milliseconds(model, request):
    """This thread's processor time, which leaves the server's out."""
    start = time.thread_time()
    await model.reply(request)
    return round((time.thread_time() - start) * 1000)


async def main(api):
    with ScriptedModel(api) as server:
        server.always("executor", call("finish"))
        async with Models(Settings.model_validate(tomllib.loads(server.settings()))) as models:
            start = time.process_time()
            await models.warm("executor")
            loading = time.process_time() - start
            model = models.get("executor")
            await model.reply(history(0))
            short, long = [
                statistics.median([await milliseconds(model, history(steps)) for _ in range(9)]) for steps in (1, 150)
            ]
    print(f"        {api}: loads in {loading:.1f} s; a call takes {short} ms, and {long} ms after 150 steps")


if sys.argv[1:]:
    asyncio.run(main(sys.argv[1]))
else:
    for api in APIS:  # each in a process that has loaded nothing yet
        subprocess.run([sys.executable, __file__, api], check=True)
