"""Commands for work that arrives by itself."""

from collections.abc import Iterator
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated

import typer

from remit.cli.command import AsJson, TicketId, load_app, print_json
from remit.cli.commands.board import Slots, daemon_for
from remit.domain.errors import RemitError
from remit.domain.wording import headline, printable, to_install

if TYPE_CHECKING:
    from remit.app import App
    from remit.domain.trigger import Trigger

_SERVE_EXTRA = ("fastapi", "jinja2", "nh3", "prometheus_client", "uvicorn")


async def serve(
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 takes a free one.")] = 8377,
    address: Annotated[
        str, typer.Option("--host", metavar="ADDRESS", help="Put TLS in front of any other.")
    ] = "127.0.0.1",
    slots: Slots = 4,
    as_json: AsJson = False,
) -> None:
    """Work the board, and serve the web UI, API and webhooks."""
    require_web("remit serve")
    await serve_board(load_app(), address, port, slots, as_json)


def require_web(command: str) -> None:
    if not all(map(find_spec, _SERVE_EXTRA)):
        raise RemitError(f"`{command}` needs the serve extra.\n{to_install('serve')}")


async def serve_board(app: "App", address: str, port: int, slots: int, as_json: bool) -> None:
    from remit.web.auth import find_token, sign_in_link
    from remit.web.routes import make_app
    from remit.web.server import serving

    daemon = daemon_for(app, slots)
    token, origin = find_token(app.home)
    async with serving(make_app(daemon.services, token, lambda: daemon.is_working), address, port) as url:
        here = url.replace("//0.0.0.0:", "//127.0.0.1:").replace("//[::]:", "//[::1]:")
        links = [sign_in_link(base, token) for base in (here, app.settings.intake.public_url) if base]
        if as_json:
            print_json({"url": url, "sign_in": links[0]})
        else:
            print(f"Serving {url}, with the token in {origin}. Intake: {app.settings.intake.mode}.")
            print("To sign in, open this within an hour:\n", *links, sep="\n  ", end="\n\n", flush=True)
        await daemon.work(until_idle=False)


def triggers(as_json: AsJson = False) -> None:
    """List incoming events, and what was decided for each."""
    from remit.domain.documents import trigger_document

    store = load_app().store
    found = store.triggers.all()
    if as_json:
        print_json([trigger_document(trigger) for trigger in found])
        return
    for trigger in found:
        print(printable("\n".join(_describe(trigger))))
    for unsent in store.outbox.unsent():
        if unsent.error:
            print(printable(f"not sent yet, after {unsent.tries} tries: {headline(unsent.error, 300)}"))
    if not found:
        print("Nothing has come in yet.")


def _describe(trigger: "Trigger") -> Iterator[str]:
    event, decision = trigger.event, trigger.decision or "pending"
    who = " by ".join(filter(None, (event.kind.replace("_", " "), event.author)))
    facts = (headline(fact, 80) for fact in (event.conversation, event.project, who) if fact)
    yield f"{trigger.id}  {trigger.received_at.astimezone():%m-%d %H:%M}  {'  '.join(facts)}"
    if words := headline(event.text or event.title, 100):
        yield f"  │ {words}"
    would = "would " if trigger.observed and decision in ("accept", "stop") else ""
    yield f"  {would}{decision} {trigger.ticket or ''}".rstrip() + f": {headline(trigger.reason, 300)}".rstrip(": ")


def why(id: TicketId, as_json: AsJson = False) -> None:
    """Show the chain from event to rule to mandate to commit."""
    from remit.cli.views.terminal import out
    from remit.cli.views.why import document, screen

    store = load_app().store
    if as_json:
        print_json(document(store, store.ticket(id)))
    else:
        out.print(screen(store, store.ticket(id)))
