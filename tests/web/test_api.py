import hmac
import json

from harness.scene import until
from harness.shop import FINISH, MEND, REQUEST
from harness.site import Site
from remit.domain import events


def events_in(response):
    return [json.loads(line.removeprefix("data: ")) for line in response.text.splitlines() if line.startswith("data: ")]


def test_ticket_added_over_http_is_worked_and_its_events_stream_with_no_gap_or_repeat(scene, serve):
    scene.executor(MEND, FINISH)
    api = serve()

    added = api.post("/api/tickets", json={"request": REQUEST, "repo": "shop", "paths": ["src"]})
    whole = events_in(api.get("/api/tickets/T-1/events"))
    rest = events_in(api.get("/api/tickets/T-1/events", headers={"Last-Event-ID": "5"}))

    assert (added.status_code, added.json()["mandate"]["origin"]) == (201, "api")
    assert (whole, rest) == (scene.events(), whole[5:])
    assert [it["commit"] for it in api.get("/api/tickets").json()] == [scene.repo.tip()]
    assert api.get("/api/tickets/T-1").json()["status"] == "done"
    assert "/api/tickets/{id}/events" in api.get("/openapi.json").json()["paths"]

    scene.processes[0].terminate()
    assert scene.processes[0].wait() == 0


def test_routes_refuse_what_they_should(scene, serve, monkeypatch):
    monkeypatch.setenv("CI_WEBHOOK_SECRET", "hook-secret")
    api = serve("[ci]")
    wrong = {"Authorization": "Bearer wrong"}

    def hook(body, secret=b"hook-secret", source="ci"):
        signature = "sha256=" + hmac.new(secret, body, "sha256").hexdigest()
        return api.post(
            f"/hooks/{source}", content=body, headers={**wrong, "X-Hub-Signature-256": signature}
        ).status_code

    assert (scene.home / "token").stat().st_mode & 0o077 == 0
    assert api.get("/healthz", headers=wrong).status_code == 200
    for path in ("/api/tickets", "/api/tickets/T-1", "/api/tickets/T-1/events", "/api/triggers", "/openapi.json"):
        assert api.get(path, headers=wrong).status_code == 401
    assert api.post("/api/tickets", content=b"{", headers=wrong).status_code == 401
    assert api.get("/api/tickets/T-9").status_code == 404
    good = {"request": REQUEST, "repo": "shop"}
    for bad in ({"repo": str(scene.folder)}, {"request": " "}, {"after": ["T-9"]}, {"paths": ["../x"]}, {"allow": []}):
        assert api.post("/api/tickets", json=good | bad).status_code == 400
    assert api.get("/api/tickets").json() == []

    failed = json.dumps({"id": "1", "repo": "shop", "commit": scene.start, "status": "failure"}).encode()
    assert [hook(failed, b"wrong"), hook(b"{"), hook(b" " * 26 * 2**20), hook(failed, source="github")] == [
        401,
        400,
        413,
        403,
    ]
    assert api.get("/api/triggers").json() == []
    assert [hook(failed), hook(failed)] == [200, 200]
    until(lambda: [it["decision"] for it in api.get("/api/triggers").json()] == ["ignore"])
    assert "Traceback" not in (scene.folder / "serve.log").read_text()


def test_new_task_offers_a_pull_request_on_any_forge(serve):
    form = serve('gitlab = "acme/web/shop"').get("/new").text

    assert '<option value="pr">' in form and "acme/web/shop" in form


def test_evidence_names_the_others_in_a_batch_and_the_containers_image(scene):
    site = Site(scene)
    opened = site.opened("Mend it")
    order = opened.order.model_copy(update={"sandbox": "container", "image": "localhost/tools:1"})
    id = site.store.open(opened.model_copy(update={"order": order})).id
    batched = events.Batched(tickets=(id, "T-9"), tree="a")
    site.store.append(id, events.Claimed(), events.Finished(agent="executor", summary="Mended"), batched)

    page = scene.remit("show", id, "--html").out

    site.close()
    assert "T-1, T-9: passed" in page and "localhost/tools:1" in page
