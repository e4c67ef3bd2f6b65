"""Which agent changed which file. Agents share one worktree, so this is read from their tool calls, not from git."""

from collections import defaultdict
from functools import lru_cache
from posixpath import normpath
from typing import NamedTuple

from remit.display.calls import call_arguments
from remit.domain import events
from remit.domain.conversation import ToolCall
from remit.domain.scope import covers
from remit.store import Store
from remit.store.history import History

_FILE_TOOLS = ("write_file", "edit_file")
# Any other tool may write, including those of an outside Executor.
_READ_ONLY_TOOLS = ("read_file", "grep", "glob", "plan", "run_subagent", "propose_scope", "ask_user", "finish")


class Authors(NamedTuple):
    agents: list[str]
    certain: bool
    """Whether a file tool named the path. If not, these are the agents whose commands could have changed it."""


class Writers:
    def __init__(self, history: History) -> None:
        calls: dict[tuple[str, str], ToolCall] = {}
        self._by_path: dict[str, dict[str, None]] = defaultdict(dict)
        self._ran_commands: dict[str, None] = {}
        self._subagent_paths: dict[str, tuple[str, ...]] = {}
        for entry in history.of_kinds(("spawned", "tool_started", "tool_ended")):
            match event := entry.event:
                case events.Spawned():
                    self._subagent_paths[event.agent] = event.paths
                case events.ToolStarted():
                    calls[event.agent, event.call.id] = event.call
                    if event.call.name not in (*_FILE_TOOLS, *_READ_ONLY_TOOLS):
                        self._ran_commands[event.agent] = None
                case events.ToolEnded() if event.result.ok:
                    call = calls.get((event.agent, event.result.call_id))
                    if call and call.name in _FILE_TOOLS:
                        self._by_path[normpath(call_arguments(call).get("path", ""))][event.agent] = None

    def of(self, path: str) -> Authors:
        forbidden = {agent for agent, paths in self._subagent_paths.items() if not covers(paths, path)}
        named = [agent for agent in self._by_path.get(path, ()) if agent not in forbidden]
        possible = [agent for agent in self._ran_commands if agent not in forbidden]
        return Authors(named or possible, certain=bool(named))


@lru_cache(maxsize=64)
def writers_until(store: Store, id: str, seq: int) -> Writers:
    return Writers(store.history(id, seq))
