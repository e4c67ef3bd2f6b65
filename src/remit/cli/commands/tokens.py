"""`remit token`: who may use the web UI and the HTTP API."""

import sys
from typing import Annotated, Literal

import typer

from remit.cli.command import AsJson, command, load_app, print_json

Name = Annotated[str, typer.Argument(metavar="NAME", help="Each action is recorded under it.")]

group = typer.Typer(
    name="token",
    help="Manage tokens for the web UI and the HTTP API.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


@group.command()
@command
def create(
    name: Name,
    role: Annotated[
        Literal["viewer", "operator"], typer.Option(help="A viewer reads everything. An operator can also start work.")
    ] = "viewer",
    as_json: AsJson = False,
) -> None:
    """Make a token and print it. Only its hash is kept."""
    token = load_app().store.tokens.add(name, role)
    if as_json:
        print_json({"name": name, "role": role, "token": token})
    else:
        print(f"A token for {name}, as {role}. It is shown only this once:", file=sys.stderr)
        print(token)


@group.command("list")
@command
def list_(as_json: AsJson = False) -> None:
    """List who has a token, and in which role."""
    holders = load_app().store.tokens.all()
    if as_json:
        print_json([{"name": owner.name, "role": owner.role} for owner in holders])
    else:
        print(
            "\n".join(f"{owner.role:<9} {owner.name}" for owner in holders)
            or "None yet. Make one: remit token create NAME"
        )


@group.command()
@command
def revoke(name: Name, as_json: AsJson = False) -> None:
    """End a token at once, with every sign-in and stream that came from it."""
    load_app().store.tokens.revoke(name)
    if as_json:
        print_json({"name": name, "revoked": True})
    else:
        print(f"{name}'s token is revoked.")
