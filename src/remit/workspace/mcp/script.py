"""`remit-mcp`, as it runs in the sandbox: the standard library only, on any Python from 3.9."""

from __future__ import annotations

import argparse
import base64
import contextlib
import json
import mimetypes
import os
import signal
import socket
import sys
import tempfile
from pathlib import Path
from typing import Any

SOCKET = Path(__file__).with_name(".socket")
NO_SERVERS = "No MCP server is configured for this task."

_OVERVIEW = """\
  remit-mcp list                       the servers
  remit-mcp list SERVER                a server's tools
  remit-mcp call SERVER TOOL --help    a tool's description and JSON Schema
  remit-mcp call SERVER TOOL JSON      call it; - reads the JSON from standard input

Results go to standard output. An image or other binary is saved in $TMPDIR, and its path is printed.
Errors go to standard error, with status 1, or 2 for wrong usage."""


def main() -> int:
    signal.signal(signal.SIGPIPE, signal.SIG_IGN)
    request = _request()
    if not SOCKET.exists():
        listing = request["server"] is None
        print(NO_SERVERS, file=sys.stdout if listing else sys.stderr)
        return 0 if listing else 1
    scratch = Path(tempfile.gettempdir()).resolve()
    reply = _send(request)
    # Only now, so that `| head` ends this quietly while a refusal of the request is still read.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    stream = sys.stdout if reply["ok"] else sys.stderr
    for part in reply["parts"]:
        text = part["text"] if "text" in part else _save(part, scratch)
        stream.buffer.write(text.removesuffix("\n").encode(errors="replace") + b"\n")
    return 0 if reply["ok"] else 1


def _request() -> dict[str, Any]:
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(
        "remit-mcp", description=f"Use the tools of MCP servers.\n\n{_OVERVIEW}", formatter_class=layout
    )
    commands = parser.add_subparsers(dest="command", required=True)
    listing = commands.add_parser("list", description="List the servers, or one server's tools.", add_help=False)
    calling = commands.add_parser("call", description=_OVERVIEW, formatter_class=layout, add_help=False)
    for command in (listing, calling):
        command.add_argument("-h", "--help", action="store_true", help="describe the command, server or tool")
        command.add_argument("server", metavar="SERVER", nargs="?")
        command.add_argument("tool", metavar="TOOL", nargs="?")
    calling.add_argument("arguments", metavar="JSON", nargs="?", default="{}", help="an object; by default {}")
    calling.add_argument("--json", action="store_true", help="print the structured result, if the tool gives one")

    command = listing if parser.parse_args(sys.argv[1:2]).command == "list" else calling
    args = command.parse_intermixed_args(sys.argv[2:])
    if args.help and args.server is None:
        command.print_help()
        command.exit()
    if args.help or command is listing:
        return {"action": "describe" if args.tool else "list", "server": args.server, "tool": args.tool or ""}
    if args.tool is None:
        calling.error("name a server and a tool. `remit-mcp list` shows the servers.")
    arguments = _arguments(args.arguments, calling)
    return {"action": "call", "server": args.server, "tool": args.tool, "arguments": arguments, "structured": args.json}


def _arguments(text: str, parser: argparse.ArgumentParser) -> object:
    example = """Give one object, in single quotes: '{"query": "text"}'"""
    try:
        arguments = json.loads(sys.stdin.buffer.read() if text == "-" else text)
        json.dumps(arguments, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, RecursionError) as error:
        parser.error(f"the arguments are not valid JSON ({error}).\n{example}")
    if not isinstance(arguments, dict):
        parser.error(f"the arguments are not a JSON object.\n{example}")
    return arguments


def _send(request: dict[str, Any]) -> Any:
    try:
        # A socket's whole path may be about 100 bytes at most.
        os.chdir(SOCKET.parent)
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(SOCKET.name)
            with contextlib.suppress(ConnectionError):  # The reply says why the host stopped reading.
                connection.sendall(json.dumps(request, ensure_ascii=False).encode(errors="replace") + b"\n")
            return json.loads(connection.makefile("rb").readline())
    except (OSError, ValueError):
        sys.exit("The bridge to the MCP servers is not answering. Try again, or go on without them.")


def _save(part: dict[str, str], folder: Path) -> str:
    suffix = mimetypes.guess_extension(part["media_type"].partition(";")[0]) or ".bin"
    try:
        with tempfile.NamedTemporaryFile(prefix="mcp-", suffix=suffix, dir=folder, delete=False) as file:
            file.write(base64.b64decode(part["data"]))
    except OSError as error:
        sys.exit(f"The result could not be saved in {folder}: {error.strerror}. Set TMPDIR to another folder.")
    return file.name


if __name__ == "__main__":
    sys.exit(main())
