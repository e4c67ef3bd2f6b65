import pytest

from remit.workspace.files.operations import Files


@pytest.fixture
def root(tmp_path):
    (tmp_path / "tree").mkdir()
    return tmp_path / "tree"


@pytest.fixture
def outside(tmp_path):
    """A folder beside the worktree, which no tool may see or change."""
    folder = tmp_path / "tree-outside"
    folder.mkdir()
    (folder / "secret").write_text("hunter2\n")
    yield folder
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"secret": "hunter2\n"}


@pytest.fixture
def outputs(tmp_path):
    (tmp_path / "outputs").mkdir()
    (tmp_path / "outputs" / "1.txt").write_text("collected\nFAILED test_cart\n")
    return tmp_path / "outputs"


@pytest.fixture
def files(root, outputs, tmp_path):
    return Files(root, shown_at=tmp_path / "checkout", outputs=outputs, run=None)


class Allow(list):
    """A guard that refuses nothing, and lists what it was asked."""

    def __call__(self, *change):
        self.append(change)


@pytest.fixture
def allow():
    return Allow()
