"""What a test runner reported."""

from remit.domain.frozen import Frozen


class Results(Frozen):
    passed: int = 0
    skipped: int = 0
    failed: tuple[str, ...] = ()
    """The id of every test that failed or could not be loaded."""
    passed_ids: tuple[str, ...] | None = None
    """None where the runner only counts the tests that pass."""
    in_source: bool = False
    """Tests live inside source files (Rust), so the target's tests cannot be put back."""
    stopped_early: bool = False
    """The runner gave up at a failure, so others may be hidden, and none can be excused."""
    exited: tuple[str, ...] = ()
    """Test files or packages whose process ended before their tests had, and that the runner took for passed."""

    @property
    def ran(self) -> int:
        return self.passed + len(self.failed)

    def __str__(self) -> str:
        counts = {"failed": len(self.failed), "passed": self.passed, "skipped": self.skipped}
        return ", ".join(f"{count} {word}" for word, count in counts.items() if count) or "no tests ran"
