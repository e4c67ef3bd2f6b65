"""Seatbelt, the sandbox on macOS. In a profile, the last matching rule wins."""

from collections.abc import Collection, Sequence
from functools import cache
from pathlib import Path

from remit.sandbox.access import Access
from remit.sandbox.kinds.base import SandboxKind, failure_of
from remit.sandbox.layout import Layout

_PROGRAM = "/usr/bin/sandbox-exec"
_BASE = """\
(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal (target same-sandbox))
(allow process-info* (target same-sandbox))
(allow sysctl-read)
; This one holds the environment of the user's other processes.
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow ipc-posix-sem ipc-posix-shm ipc-sysv-sem ipc-sysv-shm pseudo-tty)
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.system.notification_center")
  (global-name "com.apple.system.logger")
  (global-name "com.apple.bsd.dirhelper"))
; Resolving a path needs every folder above it.
(allow file-read-metadata)
(allow file-read*
  (literal "/") (literal "/dev/random") (literal "/dev/urandom") (literal "/dev/autofs_nowait"))
(allow file-read* file-write-data file-ioctl
  (literal "/dev/null") (literal "/dev/zero") (literal "/dev/ptmx") (literal "/dev/dtracehelper")
  (subpath "/dev/fd"))
; Only terminals that were opened inside.
(allow file-read* file-write* file-ioctl
  (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
(allow system-socket (socket-domain AF_UNIX))
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
"""
_NETWORK = """\
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow system-socket)
(allow file-read* (literal "/private/var/run/resolv.conf"))
(allow mach-lookup
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.dnssd.service")
  (global-name "com.apple.networkd")
  (global-name "com.apple.trustd")
  (global-name "com.apple.trustd.agent"))
"""
# Not /System as a whole: /System/Volumes/Data is a second way to the user's files.
_SYSTEM = """
    /usr /bin /sbin /System/Library /System/Cryptexes /System/Volumes/Preboot/Cryptexes /Library/Apple
    /Library/Developer /Library/Frameworks /Library/Java /Applications/Xcode.app /nix/store
    /Library/Preferences/com.apple.dt.Xcode.plist /private/var/db/timezone /private/var/db/dyld
    /private/var/db/xcode_select_link /private/var/select /private/etc/ssl/cert.pem /private/etc/ssl/certs
    /private/etc/ssl/openssl.cnf /private/etc/hosts /private/etc/passwd /private/etc/group
    /private/etc/services /private/etc/protocols /private/etc/localtime /private/etc/apache2/mime.types
"""
_READ = "allow file-read* file-map-executable"
_WRITE = "allow file-read* file-map-executable file-write* network-bind network-outbound"
_HIDE = "deny file-read-data file-read-xattr file-write*"


class Seatbelt(SandboxKind):
    name = "seatbelt"
    locale = "en_US.UTF-8"

    def problem(self) -> str | None:
        return _problem()

    def command(self, layout: Layout, access: Access, *, overlay: bool) -> list[str]:
        return [_PROGRAM, "-p", profile(layout, access.read, access.credentials)]

    def caveats(self, carried: Collection[Path]) -> list[str]:
        return ["The macOS sandbox is untested, and its commands can reach servers on localhost."]


@cache
def _problem() -> str | None:
    rules = "".join(_rule(_READ, Path(path)) for path in _SYSTEM.split())
    failure = failure_of([_PROGRAM, "-p", _BASE + rules, "/bin/sh", "-c", ":"])
    return failure and f"{failure}\nSeatbelt cannot start inside another sandbox: use a plain terminal."


def profile(layout: Layout, shown: Sequence[Path], secrets: Sequence[Path]) -> str:
    writable = [path.resolve() for path in (layout.tree, layout.home, layout.scratch, layout.cache, *layout.write)]
    if layout.environment:  # Installed scripts name the cache where the install saw it.
        shown = [*shown, layout.environment.cache]
    rules = [(_READ, Path(path)) for path in _SYSTEM.split()]
    rules += [(_READ, path.resolve()) for path in (*shown, *layout.read)]
    rules += [(_HIDE, path) for path in (*layout.hide, *secrets)]
    rules += [(_WRITE, path) for path in writable]
    rules.sort(key=lambda rule: len(rule[1].parts))  # so that the rule for the nearest folder decides

    text = _BASE + (_NETWORK if layout.network else "")
    text += "".join(_rule(action, path) for action, path in rules)
    text += "".join(_rule("allow network-outbound", path.resolve()) for path in layout.programs)  # their sockets
    # The host goes on using these paths, so none may be swapped for a link.
    text += "".join(_rule("deny file-write-unlink", path, "literal") for path in writable)
    if not (layout.tree / ".git").is_dir():
        text += _rule("deny file-write* file-link", layout.tree / ".git")
    return text


def _rule(action: str, path: Path, match: str = "subpath") -> str:
    quoted = str(path).replace("\\", "\\\\").replace('"', '\\"')
    return f'({action} ({match} "{quoted}"))\n'
