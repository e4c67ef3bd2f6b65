import pytest

from harness.parts import need
from harness.shop import shell, write

MANIFEST = '[package]\nname = "shop"\nversion = "1.0.0"\nedition = "2021"\n[lib]\ndoctest = false\n'
CODE = "pub fn total(price: u32, quantity: u32) -> u32 { price * quantity }\n"
TEST = "use shop::cart::total;\n#[test] fn quantities() { assert_eq!(total(5, 3), shop::cart::total(3, 5)) }\n"
FILES = {"Cargo.toml": MANIFEST, "src/lib.rs": "pub mod cart;\n", "src/cart.rs": CODE, "tests/shop.rs": TEST}


@pytest.fixture(autouse=True)
def cargo():
    need("cargo")


def test_tests_may_follow_a_renamed_module_and_those_inside_it_are_a_caveat(scene):
    scene.use_repo(FILES | {"src/cart.rs": CODE + "#[test] fn empty() { assert_eq!(total(0, 0), 0) }\n"})

    ran = scene.play(
        shell("mv src/cart.rs src/basket.rs; sed -i.bak s/cart/basket/g src/lib.rs tests/shop.rs; rm */*.bak")
    )

    assert (ran.status, ran.caveats) == (0, ["unprotected_tests"]), ran


def test_dependencies_stay_built_and_the_crate_itself_does_not(scene, monkeypatch):
    vendored = {
        "Cargo.toml": MANIFEST.replace("shop", "tax"),
        "src/lib.rs": "",
        ".cargo-checksum.json": '{"files": {}}',
    }
    source = f'[source.crates-io]\nreplace-with = "own"\n[source.own]\ndirectory = "{scene.folder}/crates"\n'
    scene.use_repo(FILES | {"Cargo.toml": MANIFEST + '[dependencies]\ntax = "1"\n'})
    scene.repo.write(
        {"../cargo/config.toml": source, **{f"../crates/tax/{name}": text for name, text in vendored.items()}}
    )
    monkeypatch.setenv("CARGO_HOME", str(scene.folder / "cargo"))

    ran = scene.play(write("src/cart.rs", f"// The total.\n{CODE}"))

    assert (ran.status, ran["files"], ran.caveats) == (0, ["src/cart.rs"], []), ran
    outputs = [event["cell"]["output"] for event in scene.events(kind="check_ran")]
    assert all("Compiling shop" in output and "Compiling tax" not in output for output in outputs), outputs
