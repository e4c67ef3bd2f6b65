import json

import httpx2
import pytest

from harness.site import Site, chromium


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


# Playwright holds an event loop while it is open, and other modules run commands that need their own.
@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def site(scene, browser):
    site = Site(scene, browser)
    yield site
    site.close()
