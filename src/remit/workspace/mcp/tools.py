"""Lists, describes and calls a server's tools, and formats the results for `remit-mcp`."""

import base64
import json

from mcp import Client, types

from remit.domain.wording import headline, listed
from remit.workspace.mcp.messages import Binary, Reply, Request, ServerError
from remit.workspace.mcp.redaction import Redactor

_MAX_PAGES = 100
_MAX_TOOLS = 5_000


async def perform(request: Request, redactor: Redactor, client: Client) -> Reply:
    if request.action == "call":
        return _result(await client.call_tool(request.tool, request.arguments), request.structured)
    tools = await _tools(client)
    if request.action == "list":
        # Redacted before it is cut, or half a secret would get through.
        lines = [f"{tool.name}\t{headline(redactor.text(tool.description or ''), 160)}" for tool in tools]
        return Reply(["\n".join(lines) or "This server has no tools."])
    if tool := next((tool for tool in tools if tool.name == request.tool), None):
        return _help(request, tool)
    raise ServerError(
        f"has no tool named {request.tool!r}. Its tools are: {listed((tool.name for tool in tools), most=50)}."
    )


async def _tools(client: Client) -> list[types.Tool]:
    tools: list[types.Tool] = []
    cursor = None
    for _ in range(_MAX_PAGES):
        page = await client.list_tools(cursor=cursor)
        tools += page.tools
        if len(tools) > _MAX_TOOLS:
            break
        if not (cursor := page.next_cursor):
            return tools
    raise ServerError("lists too many tools. Call a tool by its name, or go on without this server.")


def _help(request: Request, tool: types.Tool) -> Reply:
    sections = [
        f"usage: remit-mcp call {request.server} {tool.name} JSON",
        (tool.description or "").strip(),
        f"Schema of JSON:\n{_json(tool.input_schema)}",
        f"Schema of the result with --json:\n{_json(tool.output_schema)}" if tool.output_schema else "",
    ]
    return Reply(["\n\n".join(filter(None, sections))])


def _result(result: types.CallToolResult, structured: bool) -> Reply:
    if result.structured_content is not None and (not result.content or (structured and not result.is_error)):
        return Reply([_json(result.structured_content)], ok=not result.is_error)
    if result.is_error and not result.content:
        raise ServerError("says that the call failed, but not why.")
    return Reply([_part(block) for block in result.content], ok=not result.is_error)


def _part(block: types.ContentBlock) -> str | Binary:
    match block:
        case types.TextContent(text=text) | types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.ImageContent() | types.AudioContent():
            return Binary(base64.b64decode(block.data), block.mime_type)
        case types.EmbeddedResource(resource=types.BlobResourceContents() as resource):
            return Binary(base64.b64decode(resource.blob), resource.mime_type or "")
        case _:
            return _json(block.model_dump(mode="json", by_alias=True, exclude_none=True))


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
