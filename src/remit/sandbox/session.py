"""The host's end of one supervisor process. `supervisor.py` describes what passes between them."""

import asyncio
import marshal
import os
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from io import FileIO
from pathlib import Path

from remit.domain.errors import RemitError
from remit.sandbox import ports, supervisor
from remit.sandbox.launch import Launch, supervisor_program
from remit.sandbox.layout import Layout
from remit.sandbox.output import Capture

_START_SECONDS = 60
_END_SECONDS = 3  # for the supervisor to do as it is told, before it is taken for broken
_LATE_OUTPUT_SECONDS = 0.05  # for `> >(tee log)` and the like, which outlive the shell by a moment
_ANSWER_BYTES = 2 + supervisor.NOTE_BYTES
_KILLED = 128 + signal.SIGKILL


class StartFailed(RemitError):
    def __init__(self, cause: str) -> None:
        super().__init__(f"the sandbox did not start: {cause}\nRun `remit doctor` to check this machine.")


class SupervisorGone(Exception):
    """The supervisor had ended before it took the command, so the command did not run."""


class _Shell:
    """The descriptors of one command's shell. The supervisor gets `far_ends`."""

    def __init__(self, cwd: Path, env: Mapping[str, str]) -> None:
        self.place = cwd, env
        self._request = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - `close` closes it
        self._size = 0
        self.reply, self._far_reply = socket.socketpair()
        self.reply.setblocking(False)
        self.output, self._far_output = map(FileIO, os.pipe(), "rw")
        self.far_ends = [end.fileno() for end in (self._request, self._far_output, self._far_reply)]
        variables = {os.fsencode(name): os.fsencode(value) for name, value in env.items()}
        header = marshal.dumps((os.fsencode(cwd), variables), 4)
        self.add(len(header).to_bytes(supervisor.HEADER) + header)

    def add(self, data: bytes) -> None:
        """The shell shares the file's position, so this leaves that alone."""
        while data:
            written = os.pwrite(self._request.fileno(), data, self._size)
            self._size, data = self._size + written, data[written:]

    def close_far_ends(self) -> None:
        self._far_output.close()
        self._far_reply.close()

    def close(self) -> None:
        self.close_far_ends()
        for own in (self._request, self.reply, self.output):
            own.close()


class Session:
    def __init__(self) -> None:
        self._control, self._far_end = socket.socketpair()
        self._control.setblocking(False)
        self._process: subprocess.Popen[bytes] | None = None
        self._forwards: dict[socket.socket, asyncio.Task[None]] = {}
        self._sending = asyncio.Lock()
        self._prepared: _Shell | None = None
        self._closing: asyncio.Task[None] | None = None

    @property
    def closed(self) -> bool:
        return self._closing is not None

    async def start(self, launch: Launch, layout: Layout, forwarded: Sequence[int]) -> None:
        descriptor = self._far_end.fileno()
        with tempfile.TemporaryFile() as errors:
            try:
                with self._far_end, tempfile.TemporaryFile() as source, ExitStack() as listening:
                    listener = listening.enter_context(_listen(launch.control[0])) if launch.control else None
                    address = launch.control[1] if launch.control else descriptor
                    source.write(supervisor_program(launch, layout, address, forwarded))
                    source.seek(0)
                    self._process = subprocess.Popen(
                        launch.argv,
                        stdin=source,
                        stdout=errors,
                        stderr=errors,
                        pass_fds=[] if listener else [descriptor],
                        cwd="/",
                        env=launch.env,
                        start_new_session=True,  # no controlling terminal
                    )
                    if listener:
                        await self._accept(listener, self._process)
                async with asyncio.timeout(_START_SECONDS):
                    await self._await_ready()
            except (OSError, EOFError) as error:
                await self.close()
                errors.seek(0)
                raise StartFailed(errors.read(2000).decode(errors="replace").strip() or repr(error)) from None

    async def _accept(self, listener: socket.socket, engine: subprocess.Popen[bytes]) -> None:
        async with asyncio.timeout(_START_SECONDS):
            while not os.waitid(os.P_PID, engine.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                with suppress(BlockingIOError):
                    connection, _ = listener.accept()
                    self._control.close()
                    self._control = connection
                    connection.setblocking(False)
                    return
                await asyncio.sleep(0.01)
        raise EOFError

    async def _await_ready(self) -> None:
        while True:
            await _ready(self._control.fileno())
            message, descriptors, _, _ = socket.recv_fds(self._control, 1, 1)
            if message == supervisor.READY:
                return
            if message != supervisor.LISTENER:
                raise EOFError
            listener = socket.socket(fileno=descriptors[0])
            listener.set_inheritable(False)
            self._forwards[listener] = asyncio.create_task(ports.forward(listener))

    def prepare(self, cwd: Path, env: Mapping[str, str]) -> None:
        """Start a shell for the next `run` that has the same folder and variables. Without one, that starts its own."""
        if not (self._prepared or self.closed):
            with suppress(OSError):
                self._prepared = shell = _Shell(cwd, env)
                with suppress(OSError):
                    socket.send_fds(self._control, [supervisor.PREPARE], shell.far_ends)
                shell.close_far_ends()

    async def run(
        self,
        script: str,
        cwd: Path,
        env: Mapping[str, str],
        timeout: float | None,
        capture: Capture,
        stdio: tuple[int, int] | None,
    ) -> int | None:
        """Run a script, and return its exit code, or None after a timeout."""
        if not stdio and (shell := self._prepared) and shell.place == (cwd, env):
            self._prepared = None
            # A background process, or a limit, may have ended it.
            with closing(shell), suppress(SupervisorGone, ConnectionError):
                shell.add(script.encode(errors="replace"))
                shell.reply.send(supervisor.RUN)
                return await self._follow(shell, timeout, capture)
        if stdio:
            script = "exec <&{0} >&{1} {0}>&- {1}>&-\n".format(*supervisor.CHANNELS) + script
        with closing(_Shell(cwd, env)) as shell:
            shell.add(script.encode(errors="replace"))
            await self._send(supervisor.RUN, *shell.far_ends, *(stdio or ()))
            shell.close_far_ends()
            try:
                return await self._follow(shell, timeout, capture)
            except SupervisorGone:
                await self.close()
                raise

    async def _follow(self, shell: _Shell, timeout: float | None, capture: Capture) -> int | None:
        reading = asyncio.create_task(_read(shell.output.fileno(), capture))
        try:
            return await self._outcome(shell.reply, timeout, capture)
        finally:
            await self._finish_reading(reading, shell.output.fileno(), capture)

    async def send_and_wait(self, message: bytes) -> None:
        """Send a message and wait until the supervisor has acted on it. If it does not, close the session."""
        reply, far_reply = socket.socketpair()
        with reply, far_reply, suppress(SupervisorGone):
            reply.setblocking(False)
            await self._send(message, far_reply.fileno())
            far_reply.close()
            await self._await_hang_up(reply)

    async def _outcome(self, reply: socket.socket, timeout: float | None, capture: Capture) -> int | None:
        answer = bytearray()
        try:
            async with asyncio.timeout(timeout):
                await _receive(reply, answer)
        except TimeoutError:
            await self._interrupt(reply)
            return None
        except asyncio.CancelledError:
            await self._interrupt(reply)
            raise
        if len(answer) >= 2:
            capture.add(b"\n%b\n" % bytes(answer[2:]) if answer[2:] else b"")
            return answer[1]
        if not answer:
            raise SupervisorGone
        await self.close()
        capture.add(b"\n[The sandbox ended during this command, and so did its background processes.]\n")
        return _KILLED

    async def _interrupt(self, reply: socket.socket) -> None:
        if self._process and not self.closed:
            os.kill(self._process.pid, signal.SIGCONT)  # outside bubblewrap, a command can stop the supervisor
        with suppress(OSError):
            reply.shutdown(socket.SHUT_WR)
        await self._await_hang_up(reply)

    async def _await_hang_up(self, reply: socket.socket) -> None:
        try:
            async with asyncio.timeout(_END_SECONDS):
                await _receive(reply, bytearray())
        except TimeoutError:
            await self.close()

    async def _finish_reading(self, reading: asyncio.Task[None], output: int, capture: Capture) -> None:
        try:
            await asyncio.wait([reading], timeout=_LATE_OUTPUT_SECONDS)
        finally:
            reading.cancel()
            await asyncio.wait([reading])
        if not reading.cancelled():
            reading.result()
            return
        with suppress(BlockingIOError):
            capture.add(os.read(output, 2**20))  # a busy event loop may not have got round to it
        # A background process holds the pipe. Closing it would kill that process at its next write.
        os.set_blocking(output, True)
        with suppress(SupervisorGone):
            await self._send(supervisor.DRAIN, output)

    async def _send(self, message: bytes, *descriptors: int) -> None:
        try:
            async with self._sending, asyncio.timeout(_START_SECONDS):
                while True:
                    with suppress(BlockingIOError):
                        socket.send_fds(self._control, [message], descriptors)
                        return
                    await asyncio.sleep(0.01)
        except OSError:
            await self.close()
            raise SupervisorGone from None

    async def close(self) -> None:
        self._closing = self._closing or asyncio.create_task(self._close())
        await asyncio.shield(self._closing)

    async def _close(self) -> None:
        if self._prepared:
            self._prepared.close()
            self._prepared = None
        for listener, forward in self._forwards.items():
            with listener:
                forward.cancel()
                await asyncio.gather(forward, return_exceptions=True)
        with self._control, suppress(OSError):
            self._control.shutdown(socket.SHUT_WR)
            async with asyncio.timeout(_END_SECONDS):
                await _receive(self._control, bytearray())
        if self._process:
            await asyncio.to_thread(_end, self._process)


@contextmanager
def _listen(path: Path) -> Iterator[socket.socket]:
    """The path is gone before any command runs. It is bound through its folder, as it may be too long otherwise."""
    path.unlink(missing_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(f"/proc/self/fd/{folder}/{path.name}")
            listener.listen()
            listener.setblocking(False)
            yield listener
    finally:
        os.close(folder)
        path.unlink(missing_ok=True)


async def _ready(descriptor: int) -> None:
    loop = asyncio.get_running_loop()
    readable = asyncio.Event()
    loop.add_reader(descriptor, readable.set)
    try:
        await readable.wait()
    finally:
        loop.remove_reader(descriptor)


async def _read(pipe: int, capture: Capture) -> None:
    os.set_blocking(pipe, False)
    while True:
        await _ready(pipe)
        with suppress(BlockingIOError):
            if not (chunk := os.read(pipe, 2**18)):
                return
            capture.add(chunk)


async def _receive(channel: socket.socket, answer: bytearray) -> None:
    """Collect the supervisor's answer, up to its exit code and any note, or until it hangs up."""
    with suppress(ConnectionError):
        while len(answer) < 2 and (data := await asyncio.get_running_loop().sock_recv(channel, _ANSWER_BYTES)):
            answer += data


def _end(process: subprocess.Popen[bytes]) -> None:
    """End what a killed or stopped supervisor left behind. Until it is waited for, its id names its session."""
    while [pid for pid in _session_members(process.pid) if supervisor.send(pid, signal.SIGKILL)]:
        pass
    try:
        process.wait(_END_SECONDS)  # bubblewrap exits once its namespace is empty
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def _session_members(leader: int) -> list[int]:
    members = []
    if sys.platform == "linux":
        pids = [int(entry.name) for entry in os.scandir("/proc") if entry.name.isdigit()]
    else:
        pids = [int(pid) for pid in subprocess.check_output(["/bin/ps", "-axo", "pid="]).split()]
    for pid in pids:
        with suppress(OSError):
            if pid != leader and os.getsid(pid) == leader and not _is_zombie(pid):
                members.append(pid)
    return members


def _is_zombie(pid: int) -> bool:
    # Elsewhere, `getsid` already fails for one.
    return sys.platform == "linux" and Path(f"/proc/{pid}/stat").read_bytes().rpartition(b") ")[2][:1] == b"Z"
