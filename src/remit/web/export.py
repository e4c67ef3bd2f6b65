"""Exports a ticket's evidence as one HTML file, which runs no script and loads nothing."""

import hashlib
from base64 import b64encode
from datetime import tzinfo

from markupsafe import Markup

from remit.app import App
from remit.domain.secrets import redacted_bytes
from remit.store.record import TicketRecord
from remit.web.rendering import FOLDER, render, repo_namer
from remit.web.views.evidence import MEDIA, Evidence


def evidence_file(app: App, id: str, language: str, zone: tzinfo | None = None) -> str:
    record = TicketRecord.read(app.store, id)
    evidence = Evidence(app.store, record)
    media_types = evidence.blobs

    def data_url(blob: str) -> Markup:
        path = record.blobs.path(blob)
        media_type, content = media_types[blob], path.read_bytes() if path.exists() else b""
        if media_type not in MEDIA:
            media_type, content = "text/plain;charset=utf-8", redacted_bytes(content)
        return Markup(f"data:{media_type};base64,{b64encode(content).decode()}")

    style = "".join((FOLDER / "static" / name).read_text("utf-8") for name in ("base.css", "ticket.css"))
    return render(
        "export",
        language,
        zone,
        ticket=record.ticket,
        evidence=evidence,
        exported=True,
        may_act=False,
        repo_name=repo_namer(app.settings),
        authors=evidence.authors(),
        triggers=app.store.triggers.of_ticket(record.ticket.id),
        file_url=data_url,
        style=Markup(style),
        style_hash=b64encode(hashlib.sha256(style.encode()).digest()).decode(),
    )
