"""All that is decided before a panel starts. It is stored whole, so a resumed panel reads no file again."""

from remit.agents.prompting import quoted, sections
from remit.domain.frozen import Frozen
from remit.domain.wording import bulleted
from remit.panels.kind import Kind


class Member(Frozen):
    name: str
    """Shown to the user."""
    alias: str
    """Shown to the other members and the judge. Aliases are assigned at random."""
    role: str = ""
    option: int | None = None
    """The number of the option that this member argues for or works on."""
    model: str | None = None
    persona: str = ""
    persona_model: str | None = None
    manner: str = ""
    """The persona's prompt."""
    allowed: tuple[str, ...] | None = None
    """The only tools that the persona allows."""


class Document(Frozen):
    name: str
    text: str


class Subject(Frozen):
    """The code that a panel looks at."""

    label: str
    diff: str = ""
    base: str | None = None
    tree: str | None = None
    """None for a diff that came as a file."""


class PanelConfig(Frozen):
    name: str
    kind: Kind
    question: str
    options: tuple[str, ...] = ()
    criteria: tuple[str, ...] = ()
    constraints: tuple[str, ...] = ()
    documents: tuple[Document, ...] = ()
    subject: Subject | None = None
    servers: tuple[str, ...] = ()
    seats: tuple[Member, ...]
    rounds: int
    words: int
    seconds: float
    tokens: int
    warnings: tuple[str, ...] = ()

    @property
    def has_judge(self) -> bool:
        """A vote is only counted, unless there are criteria to score."""
        return not self.kind.ballot or bool(self.criteria)

    @property
    def has_tools(self) -> bool:
        return self.kind.tools != "none" and bool(self.servers or (self.subject and self.subject.tree))

    @property
    def has_shell(self) -> bool:
        return self.has_tools and (self.kind.tools == "shell" or bool(self.servers))

    @property
    def background(self) -> str:
        """The text that every member and the judge get first."""
        options = "\n".join(f"{number}. {option}" for number, option in enumerate(self.options, 1))
        diff = self.subject.diff if self.subject else ""
        has_no_diff = bool(self.kind.change and self.subject and not diff)
        return sections(
            *(f"Background, from {file.name}:\n{quoted('background', file.text)}" for file in self.documents),
            diff and f"The change:\n{quoted('diff', diff)}",
            "There is no diff: take all of the code as the change." * has_no_diff,
            quoted("question", self.question),
            options and quoted("options", options),
            quoted("constraints", bulleted(self.constraints)) if self.constraints else "",
            quoted("criteria", bulleted(self.criteria)) if self.criteria else "",
        )
