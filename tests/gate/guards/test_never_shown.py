import base64
import html
import re

import httpx2

from harness.github import FakeGitHub
from harness.scripted import call
from harness.secrets import github_token, key_lines, pem
from harness.shop import MEND, TESTS, shell, write
from harness.site import Site
from harness.team import Team

TOKEN, LINES = github_token(), key_lines()
PIECES = [secret[at : at + 10] for secret in (TOKEN[4:], *LINES) for at in range(0, len(secret) - 9, 5)]
PRINTING = "\n    def test_keys(self):\n        print(open('src/keys.py').read())\n"


def pages(scene, events):
    """Every page and stream about the ticket, and each file that a page links to or embeds."""
    site = Site(scene).start()
    token = (scene.home / "token").read_text().strip()
    paths = ["/", "/intake", "/api/tickets", "/api/triggers", "/api/tickets/T-1", "/api/tickets/T-1/events"]
    paths += ["/tickets/T-1", "/tickets/T-1?tab=activity", "/tickets/T-1/export"]
    paths += [f"/tickets/T-1/events/{event['seq']}" for event in events]
    with httpx2.Client(base_url=site.url, headers={"Authorization": f"Bearer {token}"}, trust_env=False) as client:
        for path in paths:
            text = client.get(path).raise_for_status().text
            paths += set(re.findall(r"/tickets/T-1/files/\w+", text)) - set(paths)
            embedded = (base64.b64decode(data).decode() for data in re.findall(r"utf-8;base64,([\w+/=]+)", text))
            yield path, html.unescape(re.sub(r"</?span[^>]*>", "", text)) + "".join(embedded)
    site.close()


def leaks(outputs):
    for name, text in outputs.items():
        if places := [text.index(piece) for piece in PIECES if piece in text]:
            yield name, text[max(0, min(places) - 150) : min(places) + 150]


def test_no_output_holds_the_secret(scene, monkeypatch):
    with FakeGitHub(scene.folder / "github") as github:
        team = Team(scene, github, monkeypatch)
        team.configure(paths=["src", "tests"])
        scene.executor(
            [
                MEND,
                write("src/keys.py", f'TOKEN = "{TOKEN}"\nKEY = """\n{pem(LINES)}"""\n'),
                write("tests/test_cart.py", TESTS + PRINTING),
                shell(f"echo {'.' * 125} {TOKEN}; cp src/keys.py aside.txt; cat -n src/keys.py; exit 1"),
            ]
        )
        scene.model.always("executor", call("finish", summary=f"Use {TOKEN}", evidence=["cat src/keys.py"]))
        team.says("maya", "@remit-bot please make the total count quantities.")
        outputs = {"work": repr(scene.remit("work", "--until-idle"))}

        def look(when):
            for command in ("show T-1", "log T-1", "why T-1", "list"):
                for form in ("", "--json"):
                    outputs[f"{command} {form}, {when}"] = repr(scene.remit(*f"{command} {form}".split()))

        look("waiting")
        assert team.tickets[0]["status"] == "waiting"
        scene.remit("answer", "T-1", "yes")
        outputs["resume"] = repr(scene.remit("resume", "T-1"))
        team.work()
        look("done")
        [ticket] = team.tickets
        outputs["thread"] = repr(team.replies)
        outputs["commit and receipt"] = scene.repo.git("log", "-1", "--notes=remit", ticket["commit"])
        outputs["manager"] = "".join(seen.text for seen in scene.model.seen("verdict"))
        outputs["export"] = scene.remit("show", "T-1", "--html").out
        outputs |= pages(scene, scene.events())

    assert TOKEN in scene.repo.show("src/keys.py", ticket["commit"])
    assert not (found := dict(leaks(outputs))), "\n".join(map(repr, found.items()))
    for name in ("work", "show T-1 , done", "log T-1 --json, done", "thread", "manager", "/tickets/T-1"):
        assert "[secret]" in outputs[name], name
