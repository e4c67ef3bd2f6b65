import pytest

from harness import shop


@pytest.fixture
def scene(scene):
    """A target that passes its tests, with the branch `topic` checked out. There are no model settings."""
    scene.given({"src/cart.py": shop.MENDED})
    scene.repo.git("switch", "-c", "topic")
    (scene.home / "config.toml").write_text("[limits]\nproof_seconds = 0\n")
    return scene
