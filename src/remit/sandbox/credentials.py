"""Files that may hold a credential although they lie in a toolchain or a system folder."""

import os
from collections.abc import Iterable
from pathlib import Path

_IN_A_TOOLCHAIN = ("etc/npmrc", "etc/gitconfig", "pip.conf", ".condarc", ".npmrc", ".netrc", ".env", "var")
_IN_HOME = (
    *(".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".netrc", ".npmrc", ".pypirc"),
    *(".git-credentials", ".config/gh", ".config/gcloud", ".local/share/keyrings"),
)


def find(roots: Iterable[Path], known: Iterable[Path]) -> list[Path]:
    """Return the real paths of the credential files in `roots`, in the home folder and among `known`."""
    found = [*map(str, known), *(f"{Path.home()}/{name}" for name in _IN_HOME)]
    for root in (Path("/usr"), Path("/usr/local"), *roots):
        # A version manager holds a toolchain for each version.
        for prefix in (root, *root.glob("versions/*"), *root.glob("node/*")):
            found += [f"{prefix}/{name}" for name in _IN_A_TOOLCHAIN]
    return list(dict.fromkeys(Path(path).resolve() for path in found if os.access(path, os.F_OK)))
