from harness import shop
from harness.shop import MEND

PYTEST_PROJECT = {name: text for name, text in shop.FILES.items() if name != "remit.toml"} | {"pytest.ini": ""}


def test_demo_catches_drift_and_a_false_claim_and_lands_the_right_change(scene):
    ran = scene.remit("demo")

    assert ran.status == 0, ran
    assert "scripted" in ran.err
    assert "set aside shop/labels.py" in ran.err
    assert "sent back" in ran.err
    assert "+    return max(0, sum(price * quantity" in ran.err
    assert ran.out.count("✓") == 6
    assert "✓ probes" in ran.out
    checked = ran.err.partition("$ remit check bulk-discount")[2]
    assert "holds, with 1 caveat" in checked
    assert "no test notices a change to shop/bulk.py:2 (>= to >)" in checked
    assert scene.remit("list", "--json").json == []


def test_checks_are_detected_with_no_set_up(scene):
    scene.use_repo(PYTEST_PROJECT)

    ran = scene.play(MEND)

    assert ran.status == 0, ran
    assert "pytest" in ran["mandate"]["checks"][0]


def test_init_writes_the_checks_and_the_next_run_reads_them(scene):
    scene.use_repo(PYTEST_PROJECT)

    assert "pytest" in scene.remit("init", "--json")["checks"][0]
    scene.repo.write({"remit.toml": scene.repo.read("remit.toml") + "# Mine.\n"})
    scene.remit("init", "--check", "python -m unittest")

    assert "# Mine." in scene.repo.read("remit.toml")
    assert scene.play(MEND)["mandate"]["checks"] == ["python -m unittest"]


def test_init_that_finds_no_check_writes_nothing(scene):
    scene.use_repo({"README.md": "Hello.\n"})

    assert scene.remit("init").status == 2
    assert scene.untouched


def test_doctor_looks_at_all_that_a_run_needs_and_calls_no_model(scene):
    healthy = scene.remit("doctor", "--json")
    scene.configure('manager = "anthropic:claude"')
    unwell = scene.remit("doctor")

    assert (healthy.status, healthy["checks"]["evidence"]) == (0, "python -m unittest")
    assert unwell.status == 1
    assert "ANTHROPIC_API_KEY" in unwell.out
    assert scene.model.seen() == []
