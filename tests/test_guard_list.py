import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_each_guard_that_the_benchmark_weakens_is_in_the_source_once():
    for name, guards in tomllib.loads((ROOT / "bench/guards.toml").read_text()).items():
        source = (ROOT / "src/remit" / name).read_text()
        for guard, code, weakened, _ in guards:
            assert source.count(code) == 1, f"{name} no longer has the guard for {guard} just once: {code}"
            compile(source.replace(code, weakened), name, "exec")
