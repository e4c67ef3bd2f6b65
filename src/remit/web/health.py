"""The routes that a supervisor and a monitor call."""

from contextlib import suppress

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from remit.store import StoreUnavailable
from remit.web.auth import signed_in

router = APIRouter(tags=["server"])


@router.get("/healthz")
async def healthz() -> dict[str, bool]:
    return {"ok": True}


@router.get("/readyz", responses={503: {"description": "The store or the daemon is not working"}})
async def readyz(request: Request) -> Response:
    """It takes no token, so it names the part that fails. The log has the cause."""
    state, has_store = request.app.state, False
    with suppress(StoreUnavailable):
        state.services.app.store.fingerprint()
        has_store = True
    parts = {"store": has_store, "daemon": state.is_working()}
    return JSONResponse({"ok": all(parts.values()), **parts}, 200 if all(parts.values()) else 503)


@router.get("/metrics", dependencies=[Depends(signed_in)])
async def metrics(request: Request) -> Response:
    """Prometheus text."""
    return Response(generate_latest(request.app.state.metrics), media_type=CONTENT_TYPE_LATEST)
