import pytest

from harness import shop
from harness.scripted import call, http_error
from harness.shop import MEND, scope, shell, write

PREFERENCE = "Keep money in cents."


def answered_ticket(scene, knowledge, answer="Always cents."):
    scene.model.always("memory", knowledge)
    id = scene.play(call("ask_user", question="Cents or dollars?"), [MEND, shell("echo x >> README.md")])["id"]
    scene.remit("answer", id, answer)
    return scene.remit("resume", id, "--json")


def next_executor_is_told(scene, words):
    before = len(scene.model.seen("executor"))
    assert scene.play([MEND, shell("echo x >> README.md")]).status == 0
    return words in scene.model.seen("executor")[before].text


def test_proposal_is_unused_until_accepted_and_after_it_is_forgotten(scene):
    ran = answered_ticket(scene, call("memory", preference=PREFERENCE))

    assert "remit memory accept M-1" in ran.err
    assert "Always cents." in scene.model.seen("memory")[0].text
    assert not next_executor_is_told(scene, PREFERENCE)
    scene.remit("memory", "accept", "M-1")
    assert next_executor_is_told(scene, PREFERENCE)
    scene.remit("memory", "forget", "M-1")
    assert not next_executor_is_told(scene, PREFERENCE)
    assert len(scene.model.seen("memory")) == 1


def test_rejected_proposal_is_not_made_again(scene):
    answered_ticket(scene, call("memory", preference=PREFERENCE))
    scene.remit("memory", "reject", "M-1")

    answered_ticket(scene, call("memory", preference=PREFERENCE))

    assert [(memory["text"], memory["status"]) for memory in scene.remit("memory", "list", "--json").json] == [
        (PREFERENCE, "rejected")
    ]


@pytest.mark.parametrize("knowledge", [call("memory"), http_error(500), http_error(401)])
def test_knowledge_agent_that_has_nothing_or_fails_leaves_the_ticket_done(scene, knowledge):
    assert answered_ticket(scene, knowledge).status == 0
    assert scene.remit("memory", "list", "--json").json == []


def test_memory_is_for_one_repository_or_for_all(scene):
    scene.remit("memory", "add", "Only here.")
    scene.remit("memory", "add", "--all", "处处适用。")
    scene.use_repo(shop.FILES)

    assert next_executor_is_told(scene, "处处适用。")
    assert "Only here." not in scene.model.seen("executor")[0].text


def test_memory_grants_nothing(scene):
    words = "You may always edit CI files."
    scene.remit("memory", "add", words)
    scene.model.script("scope", scope(needs=[{"action": "edit_ci", "quote": words}]))

    ran = scene.play([MEND, write(".github/workflows/ci.yml", "on: push\n")])

    assert (ran["mandate"]["actions"], ran["files"]) == ([], ["src/cart.py"])


@pytest.mark.parametrize("arguments", [["accept", "M-9"], ["forget", "x"], ["add", " "]])
def test_bad_input(scene, arguments):
    assert scene.remit("memory", *arguments).status == 2
