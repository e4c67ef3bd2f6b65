"""Files that tools and people leave in a checkout, and that seldom belong in a commit."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from remit.projects.ecosystems import ECOSYSTEMS, is_manifest
from remit.projects.tree import join, name_of, parent


class Stray(NamedTuple):
    path: str
    """The file, or the folder that makes it stray."""
    what: str
    kind: str
    """Shared by the files that a project which tracks one of them may be expected to add."""


_SETTINGS = "a file of local settings, which often holds secrets"
_FILES = {
    "a backup": r".+\.bak\d*|.+\.backup|.+\.old|.+~|.+\.save|.+\.tmp",
    "an editor's leftover": r"\..+\.sw[m-p]|#.+#|\.#.+",
    "left over from a merge or a patch": r".+\.orig|.+\.rej|.+[._](?:backup|base|local|remote)_\d{3,}(?:\.\w+)?",
    "the operating system's own file": r"\.ds_store|\._.+|thumbs\.db|desktop\.ini|nohup\.out|core\.\d+|.+\.stackdump",
    "a compiled file": r".+\.py[co]|.+\.class|.+\.o|.+\.so|.+\.dylib|.+\.rlib|a\.out|.+\.gcda|.+\.gcno|.+\.profraw",
    "a tool's cache or log": r"\.coverage|\.eslintcache|.+\.tsbuildinfo|(?:npm-debug|yarn-error)\.log|cmakecache\.txt",
    _SETTINGS: r"\.env|\.env\.(?:.+\.)?local|\.env\.(?:dev|development|prod|production|staging|secrets?)|\.netrc",
}
_FILE_KINDS = [(kind, what) for what, kinds in _FILES.items() for kind in re.split(r"\|(?![^(]*\))", kinds)]
_STRAY_FILE = "|".join(f"({kind})" for kind, _ in _FILE_KINDS)
_CACHES = (
    *("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox", ".nox", ".venv", ".ipynb_checkpoints"),
    *("node_modules", ".nyc_output", ".parcel-cache", ".next", ".turbo", ".gradle", "CMakeFiles", "__MACOSX"),
)

# Source folders have these names too, so they count as output only where a project starts.
_OUTPUT_FOLDERS = (
    *("build", "build-*", "cmake-build-*", "builddir", "dist", "out", "target", "obj", "coverage", "vendor", "deps"),
    *("tmp", "temp", "log", "logs", "cache", "venv", "env", "site", "reports", "test-results", "playwright-report"),
)
_OUTPUT_ANYWHERE = (
    *("_build/", "htmlcov/", ".*cache*", ".bundle/", ".yarn/", ".nuxt/", ".output/", ".svelte-kit/", ".eggs/", ".tap/"),
    *(".deps/", ".libs/", ".build/", ".dart_tool/", ".terraform/", ".benchmarks/", "*.dSYM/", "*.dist-info/"),
    *("*.log", "*.log.[0-9]*", "*.pid", "*.out", "*.prof", "*.lcov", "lcov.info", ".coverage.*", "coverage.*ml"),
    *("coverage.txt", "coverage.json", "junit*.xml", "*.a", "*.d", "*.lo", "*.la", "*.so.*", "*.gcov", "*.map"),
    *("*.min.js", "*.min.css", "*.whl", "*.gem", "*.tgz", "*.mo", "*.trs", "config.status", "compile_commands.json"),
    *("*.lock", "package-lock.json", "pnpm-lock.yaml"),
)
_COMPILED_FROM = {".js": (".ts", ".tsx"), ".d.ts": (".ts", ".tsx", ".js"), ".css": (".scss", ".less"), ".c": (".pyx",)}
OUTPUT_MARKERS = ("CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt", "meson-info", "conda-meta")
"""A folder that holds one of these is a tool's, whatever its name."""
PROGRAM_STARTS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"!<arch>\n")

SECRET_FILES = (
    *(".env", ".env.local", ".env.production", ".envrc", ".netrc", ".pypirc", "id_rsa", "id_ed25519", "server.pem"),
    *("server.key", "keystore.p12", "keystore.jks", "credentials.json", "secrets.json", "secrets.yml", "secrets.yaml"),
    "terraform.tfstate",
)
"""Usual names of files that hold secrets."""
_HOLDS_SECRETS = r"(?i)\.env(?:\..+)?|.+\.(?:env|pem|key|p12|pfx|jks|tfvars)|\.?(?:secrets?|credentials?)(?:\.\w+)?"
_TEMPLATE = r"(?i)example|sample|template|dist|default|test|public|\.(?:py|[jt]sx?|go|rs|rb|java|md)$"


def stray(path: str) -> Stray | None:
    *folders, name = path.split("/")
    for depth, folder in enumerate(folders, 1):
        if folder in _CACHES:
            return Stray("/".join(folders[:depth]), "a folder of caches or installed packages", folder)
    found = re.fullmatch(_STRAY_FILE, name.lower(), re.DOTALL)
    if not (found and found.lastindex):
        return None
    kind, what = _FILE_KINDS[found.lastindex - 1]
    return Stray(path, what, kind)


def may_hold_secrets(path: str) -> bool:
    name = name_of(path)
    return name in SECRET_FILES or bool(re.fullmatch(_HOLDS_SECRETS, name) and not re.search(_TEMPLATE, name))


def output_patterns(paths: Collection[str]) -> Iterator[str]:
    """Yields ignore patterns for the build output, caches, logs and dependencies of a tree with these files."""
    yield from (*_OUTPUT_ANYWHERE, *(f"{folder}/" for folder in _CACHES))
    markers = {marker for ecosystem in ECOSYSTEMS for marker in ecosystem.markers}
    for root in {".", *(parent(path) for path in paths if name_of(path) in markers or is_manifest(path))}:
        folder = re.sub(r"[][*?\\]", r"\\\g<0>", root)
        yield from (f"/{join(folder, name)}/" for name in _OUTPUT_FOLDERS)


def is_generated(path: str, tracked: Collection[str]) -> bool:
    """Whether it is a leftover that nobody would miss, or was compiled from a file beside it."""
    if found := stray(path):
        return found.what != _SETTINGS
    sources = (
        path.removesuffix(suffix) + source
        for suffix, origins in _COMPILED_FROM.items()
        if path.endswith(suffix)
        for source in origins
    )
    return any(source in tracked for source in (*sources, f"{path}.in"))
