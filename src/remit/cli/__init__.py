"""The `remit` command. It shows things and takes input, and decides nothing.

Commands import what they need when they run, so that `remit --help` stays quick.
"""

import gc
import io
import os
import sys

from remit import model_process

_CALLING_MODELS = {"run", "resume", "ask", "plan", "panel", "work", "serve"}


def main() -> None:
    if _CALLING_MODELS.intersection(sys.argv[1:2]) and "pydantic_ai" not in sys.modules:
        model_process.start()
    # Loading modules makes many objects and no garbage. At the usual 700, collecting takes a tenth of a short run.
    gc.set_threshold(50_000)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    from remit.cli.registry import app

    try:
        app(prog_name="remit")
    except BrokenPipeError:  # as in `remit log T-1 | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    finally:
        gc.freeze()  # Spares the exit a last search for garbage among all that was loaded.
