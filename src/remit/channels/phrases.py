"""Replies that intake and the outbox send, in the language of the request."""

from remit.display.translation import translator_for


def say(phrase: str, request: str, *, id: str = "", what: str = "", branch: str = "") -> str:
    _ = translator_for(request)
    return {
        "not_started": _("I have not started this."),
        "delayed": _("I cannot start this yet, and will keep trying. `remit triggers` shows why."),
        "beyond_rule": _(
            "Your rule cannot grant %(what)s. Reply no or defer, or have an operator run: remit answer %(id)s yes",
            what=what,
            id=id,
        ),
        "ci_still_red": _("CI is still red on %(id)s, and I will not retry again. A person should look.", id=id),
        "no_pull_request": _(
            "%(id)s is done on the branch %(branch)s, but its pull request could not be opened. I will keep trying.",
            id=id,
            branch=branch,
        ),
    }[phrase]
