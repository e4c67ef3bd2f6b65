import json
import os
import sys
from pathlib import Path

import httpx2
import pytest
from hypothesis import settings

from harness.postgres import Postgres
from harness.scene import Scene
from harness.scripted import ScriptedModel
from harness.temporal import Temporal
from remit import model_process

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Fixtures and harness classes that start a server, a browser or a project's toolchain.
INTEGRATION_PARTS = {
    *("scene", "start"),  # The scripted model's server.
    *("github", "jira", "slack", "feishu", "FakeFeishu"),  # Fake services.
    *("postgres_server", "postgres", "Postgres", "container", "gitea", "temporal_server", "browser"),
    *("project", "bench"),  # Language servers; MCP servers and Chromium.
    "confined",  # Containers.
    "run",  # Test runners and compilers.
}


def pytest_configure(config):
    config.addinivalue_line("markers", "integration: starts a server, a browser or a toolchain; not in `make quick`")


@pytest.hookimpl(tryfirst=True)  # Before `-m` selects.
def pytest_collection_modifyitems(items):
    for item in items:
        if INTEGRATION_PARTS & parts_used(item):
            item.add_marker("integration")


def parts_used(item):
    """Returns the test's fixtures, the parameters that choose a database, and the classes that its body names."""
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
    databases = [value for value in parameters if value in ("postgres", "container")]
    classes = [name for name in item.function.__code__.co_names if name[0].isupper()]
    return {*item.fixturenames, *databases, *classes}


@pytest.fixture(scope="session", autouse=True)
def _model_process():
    """As the command has one. Spawned commands have the libraries loaded already, and make their own calls."""
    model_process.start()


@pytest.fixture
def api():
    """Parametrise this to play a scene on another provider's API."""
    return "openai-chat"


@pytest.fixture
def scene(tmp_path, monkeypatch, api):
    for name in list(os.environ):
        if name.endswith(("_API_KEY", "_AUTH_TOKEN", "_BASE_URL")) or name.startswith("GIT_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("REMIT_HOME", str(tmp_path / "remit-home"))
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME"):  # No scene gets the skills of whoever runs the tests.
        monkeypatch.setenv(name, str(tmp_path / name.lower()))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    with ScriptedModel(api) as model:
        scene = Scene(tmp_path, model)
        yield scene
        scene.close()


@pytest.fixture(scope="session")
def postgres_server():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def temporal_server(tmp_path_factory):
    with Temporal(tmp_path_factory.mktemp("temporal")) as server:
        yield server


@pytest.fixture
def serve(scene):
    """Starts a real `remit serve`, and gives a client that has its token."""
    clients = []

    def start(toml="", **limits):
        scene.configure(f'[repos.shop]\npath = "{scene.repo.path}"\n{toml}', **limits)
        with (scene.folder / "serve.log").open("w") as log:
            url = json.loads(scene.spawn("serve", "--port", 0, "--json", stderr=log).stdout.readline())["url"]
        token = (scene.home / "token").read_text().strip()
        clients.append(
            httpx2.Client(base_url=url, headers={"Authorization": f"Bearer {token}"}, timeout=60, trust_env=False)
        )
        return clients[-1]

    yield start
    for client in clients:
        client.close()
