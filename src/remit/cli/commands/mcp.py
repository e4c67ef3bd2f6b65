"""`remit mcp`."""

from importlib.util import find_spec
from typing import Annotated

import typer

from remit.cli.command import AsJson, RepoOption, load_app
from remit.domain.errors import RemitError
from remit.domain.wording import to_install


def mcp(
    repo: RepoOption = ".",
    drafts: Annotated[bool, typer.Option("--drafts", help="New tickets wait for `remit approve`.")] = False,
    as_json: AsJson = False,
) -> None:
    """Let an editor's agent hand work over, through MCP.

    Serves the board as tools, on standard input and output.
    """
    if not find_spec("mcp"):
        raise RemitError(f"`remit mcp` needs the mcp extra.\n{to_install('mcp')}")
    import signal

    from remit.cli.mcp_server import BoardServer

    # The library reads in a thread that nothing can cancel, and each write to the store is whole or absent.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    BoardServer(load_app(), repo, drafts=drafts).run()
