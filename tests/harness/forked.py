"""The `remit` command in a process of its own, forked from one that has loaded the libraries already.

Loading takes two seconds, and the suite starts the command hundreds of times. `Forked` has part of `Popen`'s interface.
"""

import gc
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection, wait

_CONTEXT = multiprocessing.get_context("forkserver")
# Not `remit.cli.views.terminal`, which looks at the streams and the environment as it loads.
_CONTEXT.set_forkserver_preload(
    [
        *(
            "remit.cli.registry",
            "remit.daemon.daemon",
            "remit.daemon.temporal.engine",
            "remit.web.routes",
            "remit.web.server",
        ),
        *("remit.models.client", "remit.models.providers.openai_chat", "genai_prices.data", "psycopg"),
    ]
)
# An exit status can be read only once. Each start asks for all of them, and so may a fake service's thread.
_ASKING = threading.Lock()


class Forked:
    def __init__(self, args, *, cwd, stdin, stdout, stderr, env=None):
        with ExitStack() as opened:
            self.stdin, given = _stream(stdin, "w", opened)
            self.stdout, printed = _stream(stdout, "r", opened)
            self.stderr, told = _stream(stderr, "r", opened)
            self._process = _CONTEXT.Process(
                target=_main, args=(args, cwd, dict(env or os.environ), given, printed, told)
            )
            with _ASKING:
                self._process.start()
        self.args, self.pid = args, self._process.pid

    @property
    def returncode(self):
        with _ASKING:
            return self._process.exitcode

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        if self.returncode is None:
            wait([self._process.sentinel], timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode

    def send_signal(self, number):
        if self.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def communicate(self, timeout=None):
        if self.stdin:
            self.stdin.close()
        with ThreadPoolExecutor(2) as pool:
            outputs = pool.map(_drain, (self.stdout, self.stderr))
            try:
                self.wait(timeout)
            finally:
                self.kill()
            return tuple(outputs)


def _drain(stream):
    if stream is None or stream.closed:
        return None
    with stream:
        return stream.read()


def _stream(wanted, mode, opened):
    """Our end if it is a pipe, and theirs, in the one wrapper that carries a descriptor to the child."""
    ours = None
    if wanted == subprocess.PIPE:
        kept, theirs = os.pipe() if mode == "r" else reversed(os.pipe())
        ours = os.fdopen(kept, mode, buffering=1)
    elif wanted == subprocess.DEVNULL:
        theirs = os.open(os.devnull, os.O_RDWR)
    else:
        theirs = os.dup(wanted if isinstance(wanted, int) else wanted.fileno())
    return ours, opened.enter_context(Connection(theirs))


def _main(args, cwd, env, *streams):
    gc.freeze()
    for number, stream in enumerate(streams):
        with stream:
            os.dup2(stream.fileno(), number)
    sys.stdin, sys.stdout, sys.stderr = os.fdopen(0), os.fdopen(1, "w", buffering=1), os.fdopen(2, "w", buffering=1)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = ["remit", *args]
    from remit.cli import main

    main()
