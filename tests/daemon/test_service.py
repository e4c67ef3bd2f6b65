"""Remit as a service: readiness, metrics, the daily cost limit, and backups."""

import os
import shutil
import sys

import httpx2
import pytest
from prometheus_client.parser import text_string_to_metric_families

from harness.postgres import Postgres, free_port
from harness.scene import ended, until
from harness.shop import FINISH, MEND, REQUEST, write

PRICES = "[providers.scripted.prices]\nmodel = { input = 0, output = 100 }"


def serve(scene, monkeypatch):
    monkeypatch.setenv("REMIT_TOKEN", "a-token-for-this-test-alone")
    port = free_port()
    assert scene.spawn("serve", "--port", port, "--json").stdout.readline()
    return lambda path, **headers: httpx2.get(f"http://127.0.0.1:{port}{path}", headers=headers, trust_env=False)


def use_database(scene, url):
    config = scene.home / "config.toml"
    config.write_text(f'database_url = "{url}"\n{config.read_text()}')


def move_to(scene, monkeypatch, name):
    scene.home = scene.folder / name
    monkeypatch.setenv("REMIT_HOME", str(scene.home))


def test_readiness_follows_the_store_and_the_daemon(scene, monkeypatch):
    with Postgres() as postgres:
        use_database(scene, postgres.database())
        get, config = serve(scene, monkeypatch), scene.home / "config.toml"
        until(lambda: get("/readyz", Host="a-proxys-name").status_code == 200)

        settings = config.read_text()
        config.write_text("[broken")
        until(lambda: get("/readyz").json() == {"ok": False, "store": True, "daemon": False})
        config.write_text(settings)
        until(lambda: get("/readyz").status_code == 200)

        postgres.crash()
        assert (get("/readyz").status_code, get("/readyz").json()["store"], get("/healthz").status_code) == (
            503,
            False,
            200,
        )


def test_metrics_agree_with_the_tickets_and_need_the_token(scene, monkeypatch):
    scene.configure(PRICES)
    usage = scene.play(MEND)["usage"]
    scene.remit("add", "Write the release notes", "--assignee", "maya")
    get = serve(scene, monkeypatch)

    text = get("/metrics", Authorization="Bearer a-token-for-this-test-alone").text

    samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
    found = {
        " ".join([sample.name.removeprefix("remit_"), *sample.labels.values()]): sample.value for sample in samples
    }
    assert (found["queue_depth"], found["outcomes_total done"], found["outcomes_total failed"]) == (1, 1, 0)
    assert found["tokens_total output"] == usage["output_tokens"]
    assert found["cost_usd_total"] == pytest.approx(usage["cost_usd"]) == found["cost_today_usd"] != 0
    assert found["gate_seconds_count"] == 1 and found["gate_seconds_sum"] > 0
    assert get("/metrics").status_code == 401


def test_daily_limit_holds_for_all_tickets_together(scene):
    scene.configure(PRICES, daily_cost_usd=100)
    spent = scene.play(MEND)["usage"]["cost_usd"]
    scene.configure(PRICES, daily_cost_usd=spent * 0.99)
    calls = len(scene.model.seen())

    ran = scene.play(write("src/a.py", "A = 1\n"))

    assert (ran.status, len(scene.model.seen())) == (3, calls) and "daily cost limit" in ran["reason"]
    assert "T00:00:00" in scene.events("T-2", "ended")[-1]["retry_at"]
    scene.configure(PRICES, daily_cost_usd=100)
    assert scene.remit("resume", "T-2").status == 0


@pytest.mark.parametrize("moment", ["before the ref moves", "after the ref moves"])
def test_backup_in_the_middle_of_a_landing_restores_to_one_commit(scene, monkeypatch, moment):
    file, git = scene.folder / "remit.backup", shutil.which("git")
    move = f'{git} "$@"' if moment.startswith("after") else ":"
    backup = f"env -i PATH={os.defpath} REMIT_HOME={scene.home} {sys.executable} -m remit backup {file} >&2"
    script = f'#!/bin/sh\ncase "$*" in *"remit: land"*) {move}; {backup}; kill -9 $PPID; exit;; esac\nexec {git} "$@"\n'
    (scene.folder / "bin").mkdir()
    (scene.folder / "bin/git").write_text(script)
    (scene.folder / "bin/git").chmod(0o755)
    scene.executor(MEND, FINISH)
    with monkeypatch.context() as patch:
        patch.setenv("PATH", f"{scene.folder}/bin:{os.environ['PATH']}")
        ended(scene.spawn("run", REQUEST))
    shutil.rmtree(scene.home)
    move_to(scene, monkeypatch, "new-home")

    assert scene.remit("restore", file, "--json")["tickets"] == 1
    assert scene.events()[-1]["kind"] == "landing"
    assert scene.remit("work", "--until-idle").status == 0

    assert scene.remit("show", "T-1", "--json")["commit"] == scene.repo.tip() and scene.repo.tip("HEAD^") == scene.start
    assert scene.remit("verify", "HEAD").status == 0 and not scene.repo.status()
    assert file.stat().st_mode & 0o077 == 0


def test_backup_moves_a_board_to_postgresql_and_back(scene, monkeypatch):
    scene.play(MEND)
    scene.remit("memory", "add", "Use tabs.")
    stored, file = (scene.events(), scene.remit("show", "T-1", "--json").json), scene.folder / "remit.backup"
    blobs = {path.name for path in scene.home.glob("blobs/*/*")}

    with Postgres() as postgres:
        for name, url in {"shared": postgres.database(), "alone": None}.items():
            assert scene.remit("backup", file).status == 0
            move_to(scene, monkeypatch, name)
            scene.home.mkdir()
            scene.configure()
            if url:
                use_database(scene, url)

            assert scene.remit("restore", file).status == 0

            assert (scene.events(), scene.remit("show", "T-1", "--json").json) == stored
            assert {path.name for path in scene.home.glob("blobs/*/*")} == blobs
            assert scene.remit("add", "More", "--json")["id"] == ("T-2" if url else "T-3")
            shutil.rmtree(scene.home / "blobs")
    assert "Use tabs." in scene.remit("memory", "list").out


def test_restore_refuses_a_home_in_use_and_a_broken_file(scene):
    scene.remit("add", REQUEST)
    scene.remit("backup", file := scene.folder / "remit.backup")
    (cut := scene.folder / "cut.backup").write_bytes(file.read_bytes()[:-50])
    attempts = [("restore", file), ("restore", cut), ("restore", "nowhere"), ("backup", "no/such/folder")]

    ran = [scene.remit(*attempt) for attempt in attempts]

    causes = ("is in use", "not a whole backup", "No such file", "cannot write")
    assert [(each.status, cause in each.err) for each, cause in zip(ran, causes, strict=True)] == [(2, True)] * 4
