"""The board as MCP tools. The caller is a model, so it may ask for work and read, and has no authority beyond that."""

from importlib import resources
from typing import Annotated, Any, Literal

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from remit import __version__
from remit.app import App
from remit.cli.views.details import TicketDetails
from remit.domain.documents import ticket_document
from remit.domain.errors import RemitError
from remit.domain.mandate import MCP_ORIGIN
from remit.domain.secrets import redacted, redacted_document
from remit.domain.ticket import Status
from remit.domain.wording import clipped, listed
from remit.tickets.opening import open_ticket
from remit.tickets.task import Requester, Scheduling, Task

Document = dict[str, Any]

_DIFF_CHARACTERS = 30_000
_LISTED = ("id", "status", "title", "reason", "repo", "after", "priority")
_REQUEST = "The whole task. Whoever does it sees these words and the repository, and none of your conversation."
_REPO = "A name from [repos] in the user's Remit settings. Leave it out for the usual repository."
_PATHS = "Globs, from the repository's root, for what may change. Leave it out unless the user set a limit."
_DELIVER = "merge lands it on the branch that is checked out; branch leaves it on a new one; report changes nothing."


class BoardServer(MCPServer[None]):
    def __init__(self, app: App, repo: str, *, drafts: bool) -> None:
        instructions = resources.files(__package__).joinpath("mcp_instructions.md").read_text("utf-8")
        super().__init__("remit", instructions=instructions, version=__version__, log_level="WARNING")
        self._app, self._repo, self._drafts = app, repo, drafts
        self.add_tool(self._add, "add", annotations=ToolAnnotations(destructive_hint=False))
        self.add_tool(self._show, "show", annotations=ToolAnnotations(read_only_hint=True))
        self.add_tool(self._list, "list", annotations=ToolAnnotations(read_only_hint=True))

    async def call_tool(self, name: str, arguments: dict[str, Any], *args: Any, **options: Any) -> Any:
        # The library would drop an unknown argument, and the caller believe that it had been granted something.
        for known in (tool.input_schema["properties"] for tool in await self.list_tools() if tool.name == name):
            if unknown := [argument for argument in arguments if argument not in known]:
                raise ToolError(f"`{name}` has no argument {listed(unknown)}. It takes {', '.join(known)}.")
        try:
            return await super().call_tool(name, arguments, *args, **options)
        except Exception as error:
            if isinstance(error.__cause__, RemitError | OSError):
                raise ToolError(redacted(str(error.__cause__))) from None
            raise

    async def _add(
        self,
        request: Annotated[str, Field(description=_REQUEST)],
        repo: Annotated[str, Field(description=_REPO)] = "",
        paths: Annotated[tuple[str, ...], Field(description=_PATHS)] = (),
        deny: Annotated[tuple[str, ...], Field(description="Globs for what may not change.")] = (),
        after: Annotated[tuple[str, ...], Field(description="Ids of tickets that must land first.")] = (),
        priority: Annotated[int, Field(description="A higher one runs first.", ge=-1_000, le=1_000)] = 0,
        deliver: Annotated[Literal["merge", "branch", "report"], Field(description=_DELIVER)] = "merge",
    ) -> Document:
        """Put a coding task on Remit's board. Returns its ticket, which has not run yet."""
        app = self._app.reloaded()
        if repo and repo not in app.settings.repos:
            names = ", ".join(app.settings.repos) or "there are none"
            raise RemitError(f"`repo` must be a name from [repos] ({names}).\nLeave it out for the usual repository.")
        task = Task(request, repo or self._repo, scope=paths, deny=deny, deliver=deliver)
        scheduling = Scheduling(after, priority, draft=self._drafts)
        return ticket_document(await open_ticket(app, task, Requester(app.user, MCP_ORIGIN), scheduling))

    async def _show(self, id: Annotated[str, Field(description="A ticket, such as T-1.")]) -> Document:
        """Read a ticket: its status and why, any question for the user, the evidence, and its diff or report."""
        whole = redacted_document(TicketDetails(self._app.store, id).document())
        set_aside = [{"reasons": patch["reasons"]} for patch in whole["set_aside"]]
        return whole | {"diff": clipped(whole["diff"], _DIFF_CHARACTERS), "set_aside": set_aside}

    async def _list(
        self,
        status: Annotated[Status | None, Field(description="Only tickets with this status.")] = None,
        limit: Annotated[int, Field(description="The most to return.", ge=1, le=500)] = 50,
    ) -> Document:
        """List the board's tickets, the newest first."""
        tickets = [
            ticket
            for ticket in reversed(self._app.store.tickets())
            if ticket.on_board and status in (None, ticket.status)
        ]
        documents = map(ticket_document, tickets[:limit])
        return {"tickets": [{key: document[key] for key in _LISTED} for document in documents], "total": len(tickets)}
