"""Named tokens. Only their hashes are stored."""

import hashlib
import re
import secrets
from dataclasses import dataclass
from typing import Literal

from remit.domain.errors import RemitError
from remit.store.database import Database
from remit.store.tables import tokens

Role = Literal["viewer", "operator"]

# A grant records who gave it, and these names already have a meaning there.
_RESERVED = ("manager", "settings", "agent", "remit")


@dataclass(frozen=True)
class TokenOwner:
    digest: str
    name: str
    role: Role


def digest_of(token: str) -> str:
    """A token is 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


class Tokens:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[TokenOwner]:
        return [TokenOwner(*row) for row in self._database.rows(tokens.select().order_by(tokens.c.name))]

    def add(self, name: str, role: Role) -> str:
        """Returns the new token. It cannot be read again later."""
        if not re.fullmatch(r"\w[\w.@-]{0,63}", name) or name.casefold() in _RESERVED:
            raise RemitError(
                f"{name[:80]!r} cannot name a token.\n"
                f"Use up to 64 letters, digits and . @ - _, and none of: {', '.join(_RESERVED)}."
            )
        token = f"remit_{secrets.token_urlsafe(32)}"
        insert = self._database.insert_if_new(tokens).values(digest=digest_of(token), name=name, role=role)
        with self._database.writing() as connection:
            if not connection.execute(insert.returning(tokens.c.name)).first():
                raise RemitError(f"{name} has a token already.\nTo replace it, first run `remit token revoke {name}`.")
        return token

    def revoke(self, name: str) -> None:
        if not self._database.write(tokens.delete().where(tokens.c.name == name)):
            raise RemitError(f"no token is named {name[:80]!r}.\nSee which there are with `remit token list`.")
