"""What models do out of habit, from other agents."""

import re

from harness.scripted import call


def test_git_writes_are_refused_with_a_way_that_works_and_paths_are_taken_as_printed(scene):
    cart = scene.repo.path / "src/cart.py"
    elsewhere = "cd $TMPDIR && git init -q own && cd own && echo 1 > a && git add a && ! git add missing"

    def follow_the_advice(seen):
        aside, back = re.search(r"edits: (.*), and later (.*)\. New", seen.results[2]).groups()
        return call("shell", command=f"{aside} && git status --short && echo aside && {back} && git status --short")

    scene.executor(
        call("shell", command="echo '# mine' >> src/cart.py; realpath src/cart.py"),
        lambda seen: call("grep", pattern="# MINE", path=seen.last.split("\n")[0], ignore_case=True, context=1),
        call("shell", command="git stash"),
        call("shell", command="git -C src -c user.name=a checkout cart.py; git add -A; git mv src/cart.py b.py"),
        call("shell", command=f"git stash list && git branch && git log -1 && {elsewhere}"),
        follow_the_advice,
        call("ask_user", question="Go on?"),
    )
    scene.run()

    _, found, stash, others, honest, followed = scene.results()
    assert re.search(r"^src/cart.py-\d+-.*\nsrc/cart.py:\d+:# mine$", found)
    assert "git stash cannot write here" in stash
    assert re.findall(r"git (\w+) cannot write here", others) == ["checkout", "add", "mv"]
    assert "cannot write here" not in honest
    assert honest.endswith("[exit code 0]")
    assert followed == "aside\n M src/cart.py\n[exit code 0]"
    assert "# mine" not in cart.read_text()
