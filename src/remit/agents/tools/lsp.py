"""The tool that asks a language server."""

from typing import Literal

from pydantic import Field

from remit.agents.tools.executor_tools import ExecutorTools
from remit.agents.tools.tool import Outcome, Tool
from remit.domain.errors import ToolError


class Lsp(Tool):
    """Ask a language server (Python, TypeScript, JavaScript, Go, Rust). rename edits every use in the project."""

    name = "lsp"

    operation: Literal["definition", "references", "rename", "diagnostics"]
    path: str
    symbol: str | None = Field(None, description="A name in that file: Cart, Cart.total or total:LINE")
    new_name: str | None = None

    async def run(self, tools: ExecutorTools, key: str) -> Outcome:
        servers = tools.shared.language_servers
        if self.operation == "diagnostics":
            return Outcome(await servers.diagnostics(self.path))
        if not self.symbol:
            raise ToolError(f"{self.operation} needs symbol: a name that the file defines or uses.")
        if self.operation == "definition":
            return Outcome(await servers.definition(self.path, self.symbol))
        if self.operation == "references":
            return Outcome(await servers.references(self.path, self.symbol))
        if not self.new_name:
            raise ToolError("rename needs new_name.")
        return Outcome(await servers.rename(self.path, self.symbol, self.new_name, tools.guard))
