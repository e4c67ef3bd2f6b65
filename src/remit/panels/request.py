"""What the user asks of a panel, and the checks on it that run before a model is paid."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from remit.domain.errors import RemitError
from remit.domain.order import SandboxChoice
from remit.domain.wording import counted, headline, listed
from remit.panels.kind import Kind
from remit.settings.text import check_task


@dataclass(frozen=True)
class PanelRequest:
    """A question and its options, as given."""

    kind: str
    question: str
    options: Sequence[str] = ()
    criteria: Sequence[str] = ()
    constraints: Sequence[str] = ()
    context: Sequence[Path] = ()
    roles: Sequence[str] = ()
    member_choices: Sequence[str] = ()
    """For each member in turn: PERSONA, PROVIDER:MODEL or PERSONA@PROVIDER:MODEL."""
    servers: Sequence[str] = ()
    change: str | None = None
    members: int | None = None
    rounds: int | None = None
    words: int | None = None
    seconds: float | None = None
    tokens: int | None = None
    repo: str | None = None
    model: str | None = None
    sandbox: SandboxChoice = "auto"


def _check_texts(request: PanelRequest) -> None:
    lists = {
        "the question": (request.question,),
        "--option": request.options,
        "--criterion": request.criteria,
        "--constraint": request.constraints,
        "--role": request.roles,
        "--member": request.member_choices,
    }
    for name, texts in lists.items():
        for text in texts:
            try:
                check_task(text)
            except RemitError as error:
                cause = str(error).partition("\n")[0].replace("the task", name)
                raise RemitError(f"{cause}\nGive it as a few words of plain text, in quotes.") from None
        plain = [" ".join(text.casefold().split()) for text in texts]
        if name in ("--option", "--criterion") and (twice := [item for item in plain if plain.count(item) > 1]):
            raise RemitError(f"{name} {headline(twice[0], 80)!r} is given twice.\nGive each one once.")


def check_request(request: PanelRequest, kind: Kind, servers: Collection[str]) -> None:
    _check_texts(request)
    name = Path(request.kind).stem
    numbers = {"members": request.members, "rounds": request.rounds, "words": request.words, "tokens": request.tokens}
    for option, number in {**numbers, "timeout": request.seconds}.items():
        if number is not None and not 0 < number < math.inf:
            raise RemitError(f"--{option} is {number}.\nGive a number above zero.")
    least = 2 if kind.ballot and request.options else kind.least_options
    if len(request.options) < least:
        raise RemitError(
            f"the {name} panel needs at least {counted(least, 'option')}, and has {len(request.options)}.\n"
            'Give each with --option, as in --option "PostgreSQL" --option "SQLite".'
        )
    if (request.rounds or 0) > len(kind.rounds):
        raise RemitError(
            f"the {name} panel has at most {counted(len(kind.rounds), 'round')} "
            f"({listed(round.title.lower() for round in kind.rounds)}).\nGive --rounds {len(kind.rounds)} or fewer."
        )
    if request.change is not None and not kind.change:
        raise RemitError(f"the {name} panel does not look at a change.\nUse `review`, or give the diff with --context.")
    if request.servers and kind.tools == "none":
        raise RemitError(f"members of the {name} panel have no tools.\nLeave out --mcp, or use `research`.")
    if unknown := [server for server in request.servers if server not in servers]:
        raise RemitError(
            f"--mcp: there is no server named {unknown[0]!r} (there are: {listed(servers) or 'none'}).\n"
            "Add it to config.toml, under [mcp.NAME]."
        )
