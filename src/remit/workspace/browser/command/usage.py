"""The command's arguments, and the settings that the host passes in the environment."""

import os
from pathlib import Path

HELP = """\
remit-browser COMMAND [ARGUMENT]...

Drives one Chromium, which stays open between calls. It reaches only this sandbox's localhost.

  open URL|FILE           Go to a page. Waits a few seconds for a server that is starting.
  snapshot [TARGET]       The page, or a part of it, as an accessibility tree.
  click TARGET
  hover TARGET
  fill TARGET TEXT        Replace the text of a field.
  select TARGET OPTION    Choose from a drop-down, by label or value.
  press KEY [TARGET]      Enter, Tab, Escape, ArrowDown, Control+a, ...
  wait TARGET|SECONDS     Until the target is visible (10 s at most), or for that long (20 s at most).
  back, reload
  eval JAVASCRIPT         Print the value of an expression, as JSON.
  viewport WIDTH HEIGHT   1280 720 at first.
  console                 All console messages, page errors and failed requests so far.
  screenshot NAME [TARGET]  Save what is in view, or one element, as evidence. Prints the file's path.
  close                   End the session, with its cookies and storage, and write the video. Optional.

A TARGET is a ref from the latest snapshot (e7), or a Playwright selector: 'text=Add to cart',
'role=button[name="Save"]', '#total'. It must match one element.

Each action prints the page afterwards, and any new error. Dialogs are accepted, and new tabs followed.
The session is recorded as a video, without the pauses between calls.

  python3 -m http.server 8000 >/tmp/server.log 2>&1 &
  remit-browser open localhost:8000
  remit-browser fill e3 Milk && remit-browser click e4 && remit-browser screenshot added"""

ARGUMENTS = {
    "open": "URL",
    "snapshot": "[TARGET]",
    "click": "TARGET",
    "hover": "TARGET",
    "fill": "TARGET TEXT",
    "select": "TARGET OPTION",
    "press": "KEY [TARGET]",
    "wait": "TARGET|SECONDS",
    "back": "",
    "reload": "",
    "eval": "JAVASCRIPT",
    "viewport": "WIDTH HEIGHT",
    "console": "",
    "screenshot": "NAME [TARGET]",
    "close": "",
}
NO_CHINESE_FONT = ".no-chinese-font"
"""Among the captures, this file tells the host that a page had Chinese text, and no font to draw it."""
SOCKET = "remit-browser.socket"
"""In the temporary folder, and named from there: a socket's whole path may be too long."""
COMMAND_SECONDS = 30


class CommandError(Exception):
    """Its message is printed for the agent."""


def check(command: str, arguments: list[str]) -> None:
    if command not in ARGUMENTS:
        raise CommandError(f"there is no command {command[:40]!r}. See `remit-browser --help`.")
    wanted = ARGUMENTS[command].split()
    if not sum(not word.startswith("[") for word in wanted) <= len(arguments) <= len(wanted):
        raise CommandError(
            f"usage: {' '.join(['remit-browser', command, *wanted])}. Quote an argument that has spaces."
        )


def setting(name: str) -> str:
    return os.environ[f"REMIT_BROWSER_{name}"]


def captures() -> Path:
    return Path(setting("CAPTURES"))
