"""The board, its graph, and what is not on it."""

from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Request, Response

from remit.web.pages.live import watch
from remit.web.pages.page import chosen_repo, page, snapshot_of
from remit.web.requests import TheApp
from remit.web.views import board, graph

router = APIRouter()

_LIST = 100
Skip = Annotated[int, Query(ge=0)]


async def _filter(
    request: Request,
    app: TheApp,
    q: Annotated[str, Query(max_length=200)] = "",
    origin: str = "",
    status: Literal["", "draft", "todo", "running", "waiting", "done", "failed"] = "",
) -> board.Filter:
    name = chosen_repo(request)
    return board.Filter(app.settings.repos[name].name if name else None, q, origin, status)


Wanted = Annotated[board.Filter, Depends(_filter)]


@router.get("/")
def columns(request: Request, app: TheApp, wanted: Wanted, skip: Skip = 0, inbox: Literal["", "all"] = "") -> Response:
    store = app.store
    live, snapshot = watch(store, "board"), snapshot_of(request)
    if wanted.status:
        shown = [board.Column(store, snapshot, wanted.status, wanted, skip, _LIST)]
    else:
        shown = [board.Column(store, snapshot, name, wanted) for name in board.COLUMNS]
    off_board = "off board" if wanted.words else "running off board"
    values = {
        "inbox": board.Inbox(store, snapshot, wanted.repo, whole=bool(inbox)),
        "whole_inbox": bool(inbox),
        "under_way": board.Column(store, snapshot, off_board, wanted, most=5).tickets,
        "doing": partial(board.doing, store),
        "statuses": board.COLUMNS,
        "skip": skip,
        "page_size": _LIST,
    }
    return page(request, "board", live=live, snapshot=snapshot, wanted=wanted, columns=shown, **values)


@router.get("/graph")
def dependencies(request: Request, app: TheApp, wanted: Wanted) -> Response:
    live, snapshot = watch(app.store, "board"), snapshot_of(request)
    return page(request, "graph", live=live, snapshot=snapshot, wanted=wanted, graph=graph.Graph(snapshot, wanted))


@router.get("/chats")
def chats_and_plans(request: Request, app: TheApp, wanted: Wanted, skip: Skip = 0) -> Response:
    live, snapshot = watch(app.store, "board"), snapshot_of(request)
    column = board.Column(app.store, snapshot, "off board", wanted, skip, _LIST)
    return page(
        request, "chats", live=live, snapshot=snapshot, wanted=wanted, column=column, skip=skip, page_size=_LIST
    )
