"""A signed webhook through which any CI system reports a run."""

from collections.abc import Mapping
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from remit.channels.channel import BadSignature, Channel, HookClosed, Malformed, Received, is_signature, secret
from remit.domain.trigger import Incoming
from remit.domain.wording import clipped, listed, printable
from remit.settings.ci import Ci

_SIGNATURE_HEADERS = ("x-remit-signature-256", "x-hub-signature-256")
_MAX_LOG_LENGTH = 20_000


class Report(BaseModel):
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
            # All jobs on one commit share a thread.
            thread=f"{self.repo}@{commit}",
            project=self.repo,
            author=printable(self.requester or "ci"),
            addressed=bool(request),
            text=printable(request),
            title=printable(self.name or f"CI run {self.id}"),
            context=printable(clipped(self.log or "", _MAX_LOG_LENGTH)),
            url=printable(self.url or ""),
            commit=commit,
        )


class CiChannel(Channel):
    source = "ci"
    table: Ci
    can_reply = False

    def receive(self, headers: Mapping[str, str], body: bytes) -> Received:
        key = self._secret()
        if not any(is_signature(headers.get(name, "").lower(), key, body) for name in _SIGNATURE_HEADERS):
            raise BadSignature(
                "the signature is missing or wrong.\n"
                "Send X-Remit-Signature-256: sha256=<the body's HMAC-SHA256 under the shared secret, in hex>."
            )
        return Received([self._parse(body).as_event()])

    async def check(self) -> str:
        self._secret()
        return f"/hooks/ci takes signed reports for {self._repos()}"

    def _secret(self) -> str:
        if found := secret(self.table.webhook_secret_env):
            return found
        raise HookClosed(f"the CI webhook is closed.\nSet {self.table.webhook_secret_env} to the secret that CI has.")

    def _parse(self, body: bytes) -> Report:
        try:
            # A log's tail may start in the middle of a character.
            report = Report.model_validate_json(body.decode(errors="replace"))
        except ValidationError as error:
            problems = (f"{item['loc'][0] if item['loc'] else 'body'}: {item['msg']}" for item in error.errors())
            raise Malformed(
                f"the report cannot be read ({'; '.join(problems)}).\n"
                "Send a JSON object with id, repo, commit (the full hash) and status."
            ) from None
        if report.repo not in self.app.settings.repos:
            raise Malformed(f"repo {report.repo!r} is not in [repos].\nReports are taken for {self._repos()}.")
        return report

    def _repos(self) -> str:
        return listed(self.app.settings.repos) or "no repository yet"
