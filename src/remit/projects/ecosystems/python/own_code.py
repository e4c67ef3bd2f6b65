"""After `pip install .`, a venv holds a copy of the project's code, and the checks would test that."""

import csv
import os
from pathlib import Path, PurePath
from urllib.parse import unquote

from remit.projects.tree import Tree, join
from remit.sandbox import files as safely
from remit.sandbox import nofollow


def link_copies(files: Path, root: Path, tree: Tree) -> None:
    """Replace those copies with links into the tree. `files` is what an install made with the tree at `root`."""
    for record in files.glob("*/lib/*/site-packages/*.dist-info/direct_url.json"):
        info = record.parent.relative_to(files)
        origin, listing = (_text(files, info / name) for name in ("direct_url.json", "RECORD"))
        _, is_own, rest = unquote(origin).partition(f'"file://{root}')
        if not is_own or '"editable": true' in origin:
            continue
        project = join(".", rest.partition('"')[0].lstrip("/"))
        installed = [row[0] for row in csv.reader(listing.splitlines()) if row and not row[0].endswith(".pyc")]
        for top in {name.partition("/")[0] for name in installed} - {"..", "", "."}:
            inside = [name for name in installed if name.partition("/")[0] == top and ".." not in name]
            for source in (join(project, "src"), project):
                tracked = [name for name in inside if join(source, name) in tree.paths]
                # A folder with a built file in it must stay, so there each copy is linked alone.
                for name in [top] if tracked and tracked == inside else tracked:
                    place = info.parent / name
                    safely.make_link(files, place, PurePath(os.path.relpath(join(source, name), place.parent)))


def _text(files: Path, path: Path) -> str:
    file = nofollow.read(files, str(path))
    return file.content.decode(errors="replace") if file else ""
