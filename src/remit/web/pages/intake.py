"""What came in, and what was decided."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response

from remit.domain.trigger import Decision
from remit.web.pages.live import watch
from remit.web.pages.page import page
from remit.web.requests import TheApp

router = APIRouter()

_PAGE = 50


@router.get("/intake")
def triggers(
    request: Request,
    app: TheApp,
    decision: Decision | Literal[""] = "",
    before: Annotated[int | None, Query(ge=1, lt=2**31)] = None,
) -> Response:
    live = watch(app.store, "intake")
    found = app.store.triggers.all(_PAGE + 1, before=before, decision=decision)[::-1]
    return page(
        request,
        "intake",
        live=live,
        mode=app.settings.intake.mode,
        decision=decision,
        triggers=found[:_PAGE],
        older=found[_PAGE - 1].id.removeprefix("E-") if len(found) > _PAGE else None,
        unsent=[message for message in app.store.outbox.unsent() if message.error][:5],
    )
