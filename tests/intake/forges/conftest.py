import pytest

from harness.gitea import Gitea


@pytest.fixture(scope="module")
def gitea():
    with Gitea() as server:
        yield server
