"""Seatbelt, the sandbox on macOS.

Among the rules for one operation, the last that matches wins. A rule that names an operation beats any rule with a
wildcard, wherever that stands. So each rule for a path names the same operations, to allow or to deny.
"""

import re
import subprocess
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from remit.sandbox.access import Access
from remit.sandbox.kinds.base import SandboxKind
from remit.sandbox.kinds.proof import failure_to_start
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
; The JVM and V8 ask about the processor with calls that count as writes.
(allow sysctl-write (sysctl-name "kern.grade_cputype") (sysctl-name "kern.tcsm_enable"))
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow ipc-posix-sem ipc-posix-shm ipc-sysv-sem ipc-sysv-shm pseudo-tty)
(allow user-preference-read (preference-domain "kCFPreferencesAnyApplication") (preference-domain "com.apple.dt.Xcode"))
; Users and groups, logging, temporary folders, and trustd, without which TLS fails even to localhost.
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.system.notification_center")
  (global-name "com.apple.system.logger")
  (global-name "com.apple.logd")
  (global-name "com.apple.PowerManagement.control")
  (global-name "com.apple.bsd.dirhelper")
  (global-name "com.apple.trustd")
  (global-name "com.apple.trustd.agent"))
; Resolving a path needs every folder above it.
(allow file-read-metadata)
(allow file-read-data
  (literal "/") (literal "/dev/random") (literal "/dev/urandom") (literal "/dev/autofs_nowait"))
(allow file-read-data file-write-data file-ioctl
  (literal "/dev/null") (literal "/dev/zero") (literal "/dev/ptmx") (literal "/dev/dtracehelper")
  (subpath "/dev/fd"))
; Only terminals that were opened inside.
(allow file-read-data file-write* file-write-data file-ioctl
  (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
; Xcode's shims, such as /usr/bin/git, find their tools through this cache. They manage without writing to it.
(allow file-read-data (regex #"^/private/var/folders/[^/]+/[^/]+/T/xcrun_db"))
(allow system-socket (socket-domain AF_UNIX))
(allow system-socket (require-all (socket-domain AF_SYSTEM) (socket-protocol 2)))
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
"""
_NETWORK = """\
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow system-socket)
(allow file-read-data (literal "/private/var/run/resolv.conf"))
(allow mach-lookup
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.dnssd.service")
  (global-name "com.apple.networkd")
  (global-name "com.apple.ocspd")
  (global-name "com.apple.SecurityServer"))
"""
# Not /System as a whole: /System/Volumes/Data is a second way to the user's files.
_SYSTEM = """
    /usr /bin /sbin /System/Library /System/Cryptexes /System/iOSSupport /System/Volumes/Preboot/Cryptexes
    /Library/Apple /Library/Developer /Library/Frameworks /Library/Java /Library/Preferences/Logging /nix/store
    /Library/Preferences/com.apple.dt.Xcode.plist /Library/Preferences/.GlobalPreferences.plist
    /private/var/db/timezone /private/var/db/dyld /private/var/db/DarwinDirectory /private/var/db/xcode_select_link
    /private/var/select /private/etc/ssl/cert.pem /private/etc/ssl/certs /private/etc/ssl/openssl.cnf
    /private/etc/hosts /private/etc/passwd /private/etc/group /private/etc/services /private/etc/protocols
    /private/etc/localtime /private/etc/apache2/mime.types
"""
_TMP = Path("/private/tmp")
_READS = "file-read-data file-read-xattr file-map-executable"
_WRITES = "file-write* file-write-data file-write-create file-write-unlink"
_READ = [f"allow {_READS}", f"deny {_WRITES}"]
_HIDE = [f"deny {_READS} {_WRITES} network-outbound"]
_WRITE = [f"allow {_READS} {_WRITES} network-bind network-outbound"]


class Seatbelt(SandboxKind):
    name = "seatbelt"
    locale = "en_US.UTF-8"

    def problem(self) -> str | None:
        return _problem()

    def command(self, layout: Layout, access: Access, *, overlay: bool) -> list[str]:
        return [_PROGRAM, "-p", profile(layout, access.read, access.credentials, _on_host())]

    def caveats(self, carried: Collection[Path]) -> list[str]:
        return ["The macOS sandbox has not been tested on a Mac, and it shares /tmp and localhost with the host."]


@cache
def _problem() -> str | None:
    try:
        failure = failure_to_start(Seatbelt())
    except OSError as error:  # An outer sandbox may keep it from looking at the host.
        failure = str(error)
    return failure and f"{failure}\nSeatbelt cannot start inside another sandbox: use a plain terminal."


@dataclass(frozen=True)
class Host:
    """What is there as the sandbox starts. It cannot have a /tmp or a localhost of its own, so these are denied."""

    ports: Collection[int] = ()
    temporary: Collection[Path] = ()
    xcode: Collection[Path] = ()


def _on_host() -> Host:
    table = subprocess.run(["/usr/sbin/netstat", "-anp", "tcp"], capture_output=True, text=True, check=False).stdout
    return Host(listening_ports(table), [*_TMP.iterdir()], [*Path("/Applications").glob("Xcode*.app")])


def listening_ports(netstat: str) -> set[int]:
    return {int(port) for port in re.findall(r"(?m)^tcp\S*\s+\d+\s+\d+\s+\S+\.(\d+)\s+\S+\s+LISTEN", netstat)}


def profile(layout: Layout, shown: Sequence[Path], secrets: Sequence[Path], host: Host) -> str:
    writable = [path.resolve() for path in (layout.tree, layout.home, layout.scratch, layout.cache, *layout.write)]
    if layout.environment:  # Installed scripts name the cache where the install saw it.
        shown = [*shown, layout.environment.cache]
    rules = [(_WRITE, _TMP), *((_HIDE, path) for path in host.temporary)]
    rules += [(_READ, path) for path in (*map(Path, _SYSTEM.split()), *host.xcode)]
    rules += [(_READ, path.resolve()) for path in (*shown, *layout.read)]
    rules += [(_HIDE, path) for path in (*layout.hide, *secrets)]
    rules += [(_WRITE, path) for path in writable]
    rules.sort(key=lambda rule: len(rule[1].parts))  # so that the rule for the nearest folder decides

    text = _BASE + (_NETWORK if layout.network else "")
    if not layout.network:
        closed = sorted(set(host.ports) - set(layout.ports))
        text += "".join(f'(deny network-outbound (remote ip "localhost:{port}"))\n' for port in closed)
    text += "".join(_rule(action, path) for actions, path in rules for action in actions)
    text += "".join(_rule("allow network-outbound", path.resolve()) for path in layout.programs)  # their sockets
    # The host goes on using these paths, so none may be swapped for a link.
    text += "".join(_rule("deny file-write-unlink", path, "literal") for path in writable)
    if not (layout.tree / ".git").is_dir():
        text += _rule(f"deny {_WRITES} file-link", layout.tree / ".git")
    return text


def _rule(action: str, path: Path, match: str = "subpath") -> str:
    quoted = str(path).replace("\\", "\\\\").replace('"', '\\"')
    return f'({action} ({match} "{quoted}"))\n'
