"""A signed webhook by which any CI system reports a run. There is nowhere to reply to."""

import hmac
from collections.abc import Mapping
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from remit.app import App
from remit.channels.channel import BadSignature, Channel, HookClosed, Malformed, Received, secret
from remit.domain.trigger import Incoming
from remit.domain.wording import clipped, listed, printable
from remit.settings.ci import Ci

_SIGNATURES = ("x-remit-signature-256", "x-hub-signature-256")
_LOG_CHARACTERS = 20_000


class Run(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, defer_build=True)

    id: str = Field(min_length=1, max_length=200)
    repo: str = Field(max_length=200)
    commit: str = Field(pattern="^([0-9a-fA-F]{40}|[0-9a-fA-F]{64})$")
    status: Literal["failed", "failure", "passed", "success"]
    name: str | None = Field(default=None, max_length=200)
    url: str | None = Field(default=None, max_length=2000, pattern=r"^(https?://\S+)?$")
    log: str | None = None
    requester: str | None = Field(default=None, max_length=200)
    request: str | None = Field(default=None, max_length=10_000)

    def as_event(self) -> Incoming:
        failed = self.status in ("failed", "failure")
        outcome, commit = "failed" if failed else "passed", self.commit.lower()
        request = self.request if failed and self.request and self.request.strip() else ""
        return Incoming(
            source="ci",
            key=printable(f"{self.repo}@{commit}/{self.id}/{self.name or ''}/{outcome}"),
            kind="ci_failed" if failed else "ci_passed",
            # The jobs that ran on one commit are one conversation.
            thread=f"{self.repo}@{commit}",
            project=self.repo,
            author=printable(self.requester or "ci"),
            addressed=bool(request),
            text=printable(request),
            title=printable(self.name or f"CI run {self.id}"),
            context=printable(clipped(self.log or "", _LOG_CHARACTERS)),
            url=printable(self.url or ""),
            commit=commit,
        )


class CiChannel(Channel):
    source = "ci"

    def __init__(self, app: App, table: Ci) -> None:
        super().__init__(app)
        self._table = table

    def receive(self, headers: Mapping[str, str], body: bytes) -> Received:
        expected = b"sha256=" + hmac.new(self._secret().encode(), body, "sha256").hexdigest().encode()
        given = (headers.get(name, "").lower().encode(errors="replace") for name in _SIGNATURES)
        if not any(hmac.compare_digest(expected, it) for it in given):
            raise BadSignature(
                "the signature is missing or wrong.\n"
                "Send X-Remit-Signature-256: sha256=<the body's HMAC-SHA256 under the shared secret, in hex>."
            )
        return Received([self._read(body).as_event()])

    async def examine(self) -> str:
        self._secret()
        return f"/hooks/ci takes signed reports for {self._repos()}"

    def _secret(self) -> str:
        if found := secret(self._table.webhook_secret_env):
            return found
        raise HookClosed(f"the CI webhook is closed.\nSet {self._table.webhook_secret_env} to the secret that CI has.")

    def _read(self, body: bytes) -> Run:
        try:
            # A log's tail may start in the middle of a character.
            run = Run.model_validate_json(body.decode(errors="replace"))
        except ValidationError as error:
            faults = (f"{it['loc'][0] if it['loc'] else 'body'}: {it['msg']}" for it in error.errors())
            raise Malformed(
                f"the report cannot be read ({'; '.join(faults)}).\n"
                "Send a JSON object with id, repo, commit (the full hash) and status."
            ) from None
        if run.repo not in self.app.settings.repos:
            raise Malformed(f"repo {run.repo!r} is not in [repos].\nReports are taken for {self._repos()}.")
        return run

    def _repos(self) -> str:
        return listed(self.app.settings.repos) or "no repository yet"
