"""Webhooks: verified, stored, and acknowledged at once. The daemon handles their events afterwards."""

from fastapi import APIRouter, HTTPException, Request
from pydantic import JsonValue

from remit.channels.channel import BadSignature, HookClosed, Malformed
from remit.daemon.services import Services
from remit.settings.channels import ChannelName
from remit.web.requests import body_of

router = APIRouter(tags=["webhooks"])

_MAX_BYTES = 25 * 2**20
_STATUSES = {Malformed: 400, BadSignature: 401, HookClosed: 403}


@router.post(
    "/hooks/{source}",
    responses={
        400: {"description": "The body is malformed"},
        401: {"description": "The signature is wrong"},
        403: {"description": "No secret is set for this hook"},
        413: {"description": "The body is over 25 MB"},
    },
)
async def receive(source: ChannelName, request: Request) -> JsonValue:
    """Signed with the service's own secret. It takes no token."""
    services: Services = request.app.state.services
    channel = services.policy.channels.get(source)
    body = await body_of(request, _MAX_BYTES)
    try:
        if channel is None:
            raise HookClosed(f"[{source}] is not in the settings.")
        received = channel.receive(dict(request.headers), body)
    except (Malformed, BadSignature, HookClosed) as error:
        raise HTTPException(_STATUSES[type(error)], str(error)) from None
    await services.store_events(received.events)
    return {"ok": True} if received.reply is None else received.reply
