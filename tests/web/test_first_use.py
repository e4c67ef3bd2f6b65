"""From no settings to a first task, with no text editor."""

import re

import pytest
from playwright.sync_api import expect

from harness.repo import Repo
from harness.shop import FILES, FINISH, MEND, MENDED, REQUEST

PNG = bytes.fromhex(
    "89504e470d0a1a0a0000000d4948445200000001000000010806000000"
    "1f15c4890000000d49444154789c63f8cfc0f01f00050001ff89993d1d0000000049454e44ae426082"
)


def test_model_and_repository_are_chosen_proven_and_used(scene, site, arrive):
    (scene.home / "config.toml").write_text("# Mine.\n[limits]\nproof_seconds = 0\n")
    scene.executor(MEND, FINISH)
    reader = arrive()
    page, is_english = reader.page, reader.language == "en"
    reader.looks("empty")

    reader.field("Address", "#server").fill(scene.model.url)
    reader.field("Model", "#server").fill("model")
    reader.button("Use this server").click()
    expect(page.locator("#model header")).to_contain_text("local:model")
    reader.field("Folder or address").fill(str(scene.folder))
    reader.button("Add and prove it").click()
    expect(page.locator("#repository .fault")).to_contain_text(re.compile(f"^{scene.folder}"))
    expect(page.locator("#repository .fault")).not_to_contain_text("--repo")
    reader.field("Folder or address").fill(str(scene.repo.path))
    reader.button("Add and prove it").click()
    expect(page.locator("#progress")).to_contain_text(reader.words("The checks can run here."))
    reader.looks("proven")

    page.locator("#first-task a").click()
    page.locator("[name=request]").fill(REQUEST)
    files = {"cart.png": PNG, "run.log": b"Total: 5"}
    page.locator("[name=attachments]").set_input_files(
        [{"name": name, "mimeType": "", "buffer": data} for name, data in files.items()]
    )
    page.locator("[name=paths]").fill("../elsewhere")
    reader.button("Start").click()
    expect(page.locator(".task .fault")).to_contain_text("Scope" if is_english else "范围")
    expect(page.locator("[name=request]")).to_have_value(REQUEST)
    reader.looks("new")
    page.locator("[name=paths]").fill("src")
    reader.button("Start").dblclick(delay=150)

    expect(page.locator("#status")).to_have_text(reader.words("Done"))
    page.goto("/tickets/T-1")
    expect(page.locator("#verified")).to_contain_text("2 passed, on a clean checkout" if is_english else "2 个通过")
    expect(page.locator("#claim img")).to_have_js_property("naturalWidth", 1)
    reader.looks("done")
    assert (scene.repo.read("src/cart.py"), len(site.store.tickets())) == (MENDED, 1)
    first = scene.model.seen("executor")[0]
    assert (len(first.images), "Total: 5" in first.text) == (1, True)
    assert (scene.home / "config.toml").read_text().startswith("# Mine.\n")


def test_typed_request_outlasts_a_change_of_repository_and_a_reload_and_the_new_one_is_used(scene, site, arrive):
    other = Repo.create(scene.folder / "other", FILES, "trunk")
    site.configure(f'[repos.other]\npath = "{other.path}"')
    site.add("Blocker", draft=True)
    reader = arrive()
    page = reader.page
    page.goto("/new")

    page.locator("[name=request]").fill(REQUEST)
    page.locator("[name=after]").fill("T-1")
    page.locator(".task [name=repo]").select_option("other")
    expect(page.locator("#defaults")).to_contain_text("trunk")
    page.reload()
    expect(page.locator("[name=request]")).to_have_value(REQUEST)
    reader.button("Start").click()

    page.wait_for_url("**/tickets/T-2")
    assert site.store.ticket("T-2").order.repo == str(other.path)


@pytest.fixture
def client(scene, serve):
    keyed = '[providers.team]\nbase_url = "http://127.0.0.1:9/v1"\napi_key_env = "TEAM_KEY"\n'
    return serve(f'allow = ["network"]\n{keyed}')


def test_browser_cannot_send_a_key_elsewhere_pass_on_a_grant_or_write_another_setting(scene, client):
    before = (scene.home / "config.toml").read_text()
    other = Repo.create(scene.folder / "other", FILES)
    server = {"address": scene.model.url, "model": "model"}
    operator = scene.remit("token", "create", "ann", "--role", "operator").out.strip()

    statuses = [
        client.post("/setup/server", data=server | {"provider": "team"}).status_code,
        client.post("/setup/server", data=server | {"provider": "anthropic"}).status_code,
        client.post("/setup/server", data=server | {"provider": "local", "api_key_env": "TEAM_KEY"}).status_code,
        client.post("/setup/repo", data={"place": other.path, "name": "shop"}).status_code,
        client.post(
            "/setup/repo", data={"place": other.path}, headers={"Authorization": f"Bearer {operator}"}
        ).status_code,
    ]

    assert (statuses, (scene.home / "config.toml").read_text()) == ([400, 400, 400, 400, 403], before)
    assert client.post("/setup/repo", data={"place": other.path}).status_code == 200
