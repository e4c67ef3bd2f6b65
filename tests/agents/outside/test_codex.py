"""The real Codex, whose only host is a scripted model on loopback."""

import json

from harness import shop
from harness.parts import need
from harness.scripted import ScriptedModel, call, say


def test_codex_lands_a_change_and_its_out_of_scope_edit_is_taken_out(scene):
    need("codex-acp")
    scene.model.script("verdict", shop.verdict(done=False, gaps=["Say what the total is."]))
    with ScriptedModel("openai-responses") as model:
        provider = {"name": "scripted", "base_url": model.url, "wire_api": "responses"}
        config = {"model": "scripted", "model_provider": "scripted", "model_providers": {"scripted": provider}}
        config["features"] = {"multi_agent": False}  # Its tools for that are of a kind that the server does not know.
        scene.configure(
            f'[agents.codex]\nenv = []\nfiles = []\nhosts = ["{model.origin.removeprefix("http://")}"]\n'
            f"[agents.codex.variables]\nCODEX_API_KEY = 'none'\nMODEL_PROVIDER = 'scripted'\n"
            f"CODEX_CONFIG = '{json.dumps(config)}'\n"
        )
        model.route = lambda seen: None if "exec_command" in seen.tools else "title"
        model.always("title", say("The cart"))
        model.script(
            "executor",
            call("exec_command", cmd="sed -i 's/(price /(price * quantity /' src/cart.py; echo Tidied. >> README.md"),
            say("Count quantities, and tidy the README"),
            say("Count quantities"),
            call("exec_command", cmd="echo '# The sum of all lines.' >> src/cart.py"),
            say("Count quantities in the total"),
        )
        ran = scene.run("--agent", "codex", "--scope", "src")

    assert (ran.status, ran["files"]) == (0, ["src/cart.py"]), ran
    assert scene.repo.read("src/cart.py") == f"{shop.MENDED}# The sum of all lines.\n"
    assert scene.repo.read("README.md") == shop.FILES["README.md"]
    assert scene.repo.subjects()[0] == "Count quantities in the total"
    assert [[*event["reasons"]] for event in scene.events(kind="set_aside")] == [["README.md"]]
    last = model.seen("executor")[-1]
    assert len(last.calls) == 2, "the gap went to a new session"
    assert "Say what the total is." in last.text
    assert "was refused" not in ran.err, "it tried to reach another host"
    assert scene.remit("verify", "HEAD").status == 0
