"""The supervisor: the one long-lived process in a sandbox. It starts commands and reports how they ended.

It runs under `python -I -S`, so it imports only the standard library and `watchdog`. Under bubblewrap it is process 1,
which commands cannot signal, and it is undumpable, so they cannot trace it or borrow its descriptors.

The host sends one byte on the control socket, with descriptors attached:

    RUN     request, output, reply  Answer STARTED on `reply`, and later the exit code as one byte.
                                    If the sandbox has met a limit, a sentence on that follows.
                                    If the host hangs up on `reply` first, end the command and its children.
                                    Two more descriptors become the command's CHANNELS.
    PREPARE request, output, reply  Start the shell alone. Once the host has added the script and sent a byte on
                                    `reply`, go on as for RUN. If the shell ends before that, hang up on `reply`.
    PAUSE   reply                   Stop every process, then hang up on `reply`.
    RESUME  reply                   Continue them, then hang up on `reply`.
    DRAIN   pipe                    Discard what a background process still writes there.

When the control socket closes, the host has finished or died, and everything ends.
"""

import ctypes
import marshal
import os
import resource
import selectors
import signal
import socket
import sys
import time
from contextlib import suppress
from functools import partial

from remit.sandbox.watchdog import Watchdog

RUN, PREPARE, DRAIN, PAUSE, RESUME, LISTENER, READY, STARTED = b"r", b"p", b"d", b"h", b"g", b"l", b"y", b"s"
HEADER = 8  # a request is a length of this many bytes, that much marshalled (cwd, env), then the script
CHANNELS = (3, 4)
NOTE_BYTES = 2000
# The script comes on standard input, not as an argument: it can be of any length, and
# `pkill -f server` does not match the shell that runs it. `exit` keeps the shell from exec'ing away.
# Before it reads the script, the shell waits for the supervisor to close a pipe.
_PIPE = 5
_WAIT = f"read __script <&{_PIPE}; exec {_PIPE}<&-"
_BASH = ["-c", f'{_WAIT}; IFS= read -rd "" __script; exec </dev/null; eval "$__script"; exit', "bash"]
_SH = ["/bin/sh", "-c", f'{_WAIT}; __script=$(cat); exec </dev/null; eval "$__script"; exit', "sh"]

_LINUX = sys.platform == "linux"
_PR_SET_DUMPABLE, _PR_SET_CHILD_SUBREAPER = 4, 36
_LANDLOCK_CREATE_RULESET, _LANDLOCK_RESTRICT_SELF, _LANDLOCK_SCOPE_ABSTRACT_SOCKETS = 444, 446, 1
_LIMITS = [value for name, value in vars(resource).items() if name.startswith("RLIMIT_")]
_libc = ctypes.CDLL(None)


class Supervisor:
    def __init__(self, control: socket.socket, watchdog: Watchdog) -> None:
        self.control = control
        self.watchdog = watchdog
        self.note = ""  # for the commands that are running, or else for the next one
        self.ended: set[int] = set()  # the shells that were running when a limit was met
        self.replies: dict[int, socket.socket] = {}  # by the process id of the command's shell
        self.waiting: dict[int, int] = {}  # the shells that have no script yet, each with the pipe that it waits on
        self.groups: set[int] = set()
        self.is_busy = False
        self.limits = limits()
        self.selector = selectors.DefaultSelector()
        self.selector.register(control, selectors.EVENT_READ, self.receive)

        wakeups, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        self.selector.register(wakeups, selectors.EVENT_READ, partial(self.reap, wakeups))

    def serve(self) -> None:
        self.control.sendall(READY)
        try:
            while True:
                if self.is_busy and time.monotonic() >= self.watchdog.due:
                    self.enforce(self.watchdog.look(self.find_processes))
                for key, _ in self.selector.select(self.watchdog.due - time.monotonic() if self.is_busy else None):
                    # An earlier event of this batch may have closed the descriptor.
                    if self.selector.get_map().get(key.fd) is key:
                        key.data()
        finally:
            self.end_all()

    def find_processes(self) -> set[int]:
        """Only a command can make an idle sandbox busy again."""
        living = descendants(os.getpid())
        self.is_busy = bool((living | self.groups) - self.waiting.keys())
        return living

    def enforce(self, limit: str) -> None:
        if not limit:
            return
        self.signal_all(signal.SIGKILL)
        self.ended |= self.replies.keys() - self.waiting.keys()
        self.note = f"[The sandbox reached {limit}, so all of its processes were ended."
        if "disk" in limit and (deleted := self.watchdog.delete_huge_files()):
            self.note += f" These files were deleted: {', '.join(deleted)}."
        self.note += "]"

    def receive(self) -> None:
        message, descriptors, _, _ = socket.recv_fds(self.control, 1, 5)
        for descriptor in descriptors:
            os.set_inheritable(descriptor, False)
        if limits() != self.limits:
            sys.exit()  # `prlimit` reaches even process 1, and every later command would inherit the change
        if message == RUN:
            self.release(self.start(*descriptors))
        elif message == PREPARE:
            self.start(*descriptors)
        elif message == DRAIN:
            self.selector.register(descriptors[0], selectors.EVENT_READ, partial(self.drain, descriptors[0]))
        elif message in (PAUSE, RESUME):
            self.signal_all(signal.SIGSTOP if message == PAUSE else signal.SIGCONT)
            os.close(descriptors[0])
        else:
            self.end_all()
            os._exit(0)  # The host is waiting, and Python's own clean-up takes longer than most commands.

    def start(self, request: int, output: int, reply: int, *passed: int) -> int:
        wait, release = os.pipe()
        shell = os.fork()
        if shell == 0:
            become_shell(request, output, wait, passed)
        for descriptor in (request, output, wait, *passed):
            os.close(descriptor)
        self.groups.add(shell)
        self.replies[shell], self.waiting[shell] = socket.socket(fileno=reply), release
        self.selector.register(self.replies[shell], selectors.EVENT_READ, partial(self.hear, shell))
        return shell

    def hear(self, shell: int) -> None:
        with suppress(OSError):
            if shell in self.waiting and self.replies[shell].recv(1):
                self.release(shell)
                return
        end_command(shell)

    def release(self, shell: int) -> None:
        with suppress(OSError):
            self.replies[shell].send(STARTED)
        os.close(self.waiting.pop(shell))
        self.is_busy = True

    def drain(self, pipe: int) -> None:
        if not os.read(pipe, 65536):
            self.selector.unregister(pipe)
            os.close(pipe)

    def reap(self, wakeups: int) -> None:
        os.read(wakeups, 4096)
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] in self.waiting:
                    os.close(self.waiting.pop(ended[0]))
                    self.selector.unregister(self.replies[ended[0]])
                    self.replies.pop(ended[0]).close()
                elif ended[0] in self.replies:
                    self.enforce(self.watchdog.over_on_disk())  # A quick command may not have been looked at.
                    self.answer(ended[0], os.waitstatus_to_exitcode(ended[1]))
        # The id of an empty group may be given to an unrelated process.
        self.groups = {group for group in self.groups if group in self.replies or send(-group, 0)}

    def answer(self, shell: int, code: int) -> None:
        code = -signal.SIGKILL if shell in self.ended else code
        self.ended.discard(shell)
        self.selector.unregister(channel := self.replies.pop(shell))
        with channel, suppress(OSError):
            channel.send(bytes([code if code >= 0 else 128 - code]) + os.fsencode(self.note)[:NOTE_BYTES])
        self.note = self.note if self.ended else ""

    def signal_all(self, number: int) -> None:
        if os.getpid() == 1:
            send(-1, number)  # all of this namespace at once, so that no fork slips through
            return
        for group in self.groups:
            send(-group, number)
        reached: set[int] = set()
        while rest := descendants(os.getpid()) - reached:
            reached |= rest
            for pid in rest:
                send(pid, number)

    def end_all(self) -> None:
        if os.getpid() == 1:
            return  # the kernel ends a namespace along with its first process
        for group in self.groups:
            send(-group, signal.SIGKILL)
        end_descendants(os.getpid())
        with suppress(ChildProcessError):
            while True:
                os.wait()


def become_shell(request: int, output: int, wait: int, passed: tuple[int, ...]) -> None:
    try:
        os.dup2(request, 0)
        os.dup2(output, 1)
        os.dup2(output, 2)
        for descriptor, channel in zip(passed, CHANNELS, strict=False):
            os.set_inheritable(os.dup2(descriptor, channel), True)
        os.set_inheritable(os.dup2(wait, _PIPE), True)
        os.setpgid(0, 0)
        # Orphans now stay below this shell, where a timeout finds them, even after `setsid`.
        prctl(_PR_SET_CHILD_SUBREAPER, 1)
        for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored, signal.SIG_DFL)
        cwd, env = marshal.loads(os.read(0, int.from_bytes(os.read(0, HEADER), "big")))
        os.chdir(cwd)
        for folder in ("/bin", "/usr/bin", *os.get_exec_path(env)):
            with suppress(OSError):
                os.execve(f"{folder}/bash", [f"{folder}/bash", *_BASH], env)
        os.execve(_SH[0], _SH, env)
    except (OSError, ValueError) as error:
        os.write(2, f"The command did not start: {error}\n".encode(errors="replace"))
    finally:
        os._exit(126)


def end_command(shell: int) -> None:
    send(shell, signal.SIGSTOP)  # it goes last, so that it keeps adopting the orphans
    end_descendants(shell)
    send(-shell, signal.SIGKILL)
    send(shell, signal.SIGKILL)


def end_descendants(ancestor: int) -> None:
    spared: set[int] = set()  # not ours to signal, such as what `sudo` started
    while living := descendants(ancestor) - spared:
        spared |= {pid for pid in living if not send(pid, signal.SIGKILL)}


def descendants(ancestor: int) -> set[int]:
    """Return the living processes below one. It is empty outside Linux, where process groups are used instead."""
    children: dict[int, list[int]] = {}
    zombies = set()
    for pid in map(int, filter(str.isdigit, os.listdir("/proc") if _LINUX else [])):  # noqa: PTH208
        with suppress(OSError, ValueError), open(f"/proc/{pid}/stat", "rb") as file:  # noqa: PTH123
            state, parent, *rest = file.read().rpartition(b")")[2].split()
            children.setdefault(int(parent), []).append(pid)
            if state == b"Z" and int(rest[15]) <= 1:  # with more threads, only the first one has ended
                zombies.add(pid)
    found = children.pop(ancestor, [])
    for pid in found:
        found += children.pop(pid, [])
    return set(found) - zombies


def limits() -> list[tuple[int, int]]:
    return [resource.getrlimit(limit) for limit in _LIMITS]


def send(pid: int, number: int) -> bool:
    try:
        os.kill(pid, number)
    except OSError:
        return False
    return True


def prctl(option: int, value: int) -> None:
    if _LINUX and _libc.prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0))) != 0:
        sys.exit(f"prctl({option}) was refused")


def block_abstract_sockets() -> None:
    """Block abstract Unix sockets (X11, D-Bus), which come with the host's network. It takes Linux 6.12."""
    rules = (ctypes.c_uint64 * 3)(0, 0, _LANDLOCK_SCOPE_ABSTRACT_SOCKETS)
    ruleset = _libc.syscall(_LANDLOCK_CREATE_RULESET, rules, ctypes.c_size_t(ctypes.sizeof(rules)), 0)
    if ruleset >= 0:
        _libc.syscall(_LANDLOCK_RESTRICT_SELF, ruleset, 0)
        os.close(ruleset)


def listen_on(control: socket.socket, port: int) -> None:
    """Listen on the sandbox's loopback, and let the host answer."""
    for family, address in ((socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1")):
        try:
            with socket.create_server((address, port), family=family) as listener:
                socket.send_fds(control, [LISTENER], [listener.fileno()])
        except OSError as error:
            if family == socket.AF_INET:  # IPv6 may be switched off
                sys.exit(f"port {port} cannot be forwarded: {error.strerror}")


def main(address: int | str, ports: list[int], most_processes: int, watchdog: Watchdog) -> None:
    """`address` is the control socket's descriptor, or its path. `most_processes` is the kernel's limit, unless 0."""
    with suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:  # noqa: PTH123
        score.write("500")  # If the machine runs out of memory, the kernel ends a command and not the worker.
    prctl(_PR_SET_DUMPABLE, 0)
    prctl(_PR_SET_CHILD_SUBREAPER, 1)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # process 1 gets only the signals that it handles
    if os.getpid() == 1:
        block_abstract_sockets()
    if most_processes:
        with suppress(ValueError):  # It is lower already.
            resource.setrlimit(resource.RLIMIT_NPROC, (most_processes, most_processes))
    if isinstance(address, int):
        control = socket.socket(fileno=address)
        control.set_inheritable(False)
    else:
        (control := socket.socket(socket.AF_UNIX)).connect(address)
    for port in ports:
        listen_on(control, port)
    Supervisor(control, watchdog).serve()
