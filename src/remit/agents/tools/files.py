"""Tools that read, write and find files."""

from pydantic import Field

from remit.agents.tools.executor_tools import ExecutorTools
from remit.agents.tools.tool import Outcome, Tool
from remit.workspace.files.search import GrepOptions


class ReadFile(Tool):
    """Read a file, with line numbers, or an image. Paths start at the repository's root."""

    name = "read_file"
    repeatable = True

    path: str
    offset: int | None = Field(None, description="First line, from 1")
    limit: int | None = Field(None, description="Number of lines")

    async def run(self, tools: ExecutorTools, key: str) -> Outcome:
        if tools.model.takes_images and (image := tools.files.read_image(self.path)):
            return Outcome(f"{self.path} is an image, shown here.", image=image)
        return Outcome(tools.files.read(self.path, self.offset, self.limit))


class WriteFile(Tool):
    """Create a file, or replace all of its content. To change part of a file, use edit_file."""

    name = "write_file"

    path: str
    content: str

    async def run(self, tools: ExecutorTools, key: str) -> Outcome:
        return Outcome(tools.files.write(self.path, self.content, tools.guard))


class EditFile(Tool):
    """Replace exact text in a file. old_string must occur once, unless replace_all is true."""

    name = "edit_file"

    path: str
    old_string: str
    new_string: str
    replace_all: bool = False

    async def run(self, tools: ExecutorTools, key: str) -> Outcome:
        return Outcome(tools.files.edit(self.path, self.old_string, self.new_string, self.replace_all, tools.guard))


class Grep(Tool):
    """Search files' contents for a regular expression. Ignored files are skipped."""

    name = "grep"
    repeatable = True

    pattern: str
    path: str | None = Field(None, description="A file or folder")
    glob: str | None = None
    ignore_case: bool = False
    context: int | None = Field(None, description="Lines around each match")

    async def run(self, tools: ExecutorTools, key: str) -> Outcome:
        options = GrepOptions(self.ignore_case, self.context or 0, self.glob)
        return Outcome(await tools.files.grep(self.pattern, self.path, options))


class Glob(Tool):
    """List files by name, as in src/**/*.py."""

    name = "glob"
    repeatable = True

    pattern: str
    path: str | None = Field(None, description="A folder")

    async def run(self, tools: ExecutorTools, key: str) -> Outcome:
        return Outcome(await tools.files.glob(self.pattern, self.path))
