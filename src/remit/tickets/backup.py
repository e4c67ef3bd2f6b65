"""All stored state in one file, and back.

The file is a ZIP archive. Its database is SQLite whatever the installation uses, so migrations open an old one.
"""

import os
import shutil
import tempfile
import zipfile
import zlib
from contextlib import closing, suppress
from pathlib import Path

from remit.app import App
from remit.domain.errors import RemitError
from remit.settings.home import Home
from remit.settings.load import load_settings
from remit.store import copying
from remit.store.blobs import Blobs
from remit.store.database import Database

_DATABASE, _CONFIG = "remit.db", "config.toml"
_FOLDERS = ("blobs", "panels", "evals")


def back_up(app: App, file: Path) -> int:
    """Safe while work runs. Returns how many tickets it holds."""
    state = app.home.make_state()
    with app.scratch() as folder, closing(Database(app.settings.database_url, state)) as source:
        with closing(Database(None, folder)) as copy:
            copying.copy_rows(source, copy)
            tickets = copying.count_tickets(copy)
        # A blob is stored before any event names it, and never changes, so these may be read after the rows.
        for blob in copying.blob_ids(source):
            app.store.blobs.path(blob)
        kept = (path for name in _FOLDERS for path in (state / name).rglob("*"))
        files = {str(path.relative_to(state)): path for path in kept if path.is_file() and not path.is_symlink()}
        own = {_DATABASE: folder / _DATABASE, _CONFIG: app.home.config, "token": state / "token"}
        try:
            _write(file, own | files)
        except OSError as error:
            raise RemitError(f"cannot write {file}: {error.strerror}.\nName a file in a folder with room.") from None
    return tickets


def restore(app: App, file: Path) -> int:
    """Returns how many tickets it held. A config.toml that is there stays, and says which database is filled."""
    home = app.home
    with app.scratch() as folder:
        _unpack(file, folder)
        has_config = home.config.exists() or not (folder / _CONFIG).exists()
        settings = app.settings if has_config else load_settings(Home(folder / _CONFIG, home.state))
        with closing(Database(settings.database_url, home.state)) as target, closing(Database(None, folder)) as source:
            if not copying.is_empty(target):
                raise RemitError(
                    f"the database at {target.name} is in use. Nothing was changed.\n"
                    "Set REMIT_HOME to an empty folder, or `database_url` there to an empty database."
                )
            blobs = Blobs(home.state / "blobs", target if target.shared else None)
            for path in filter(Path.is_file, (folder / "blobs").glob("*/*")):
                blobs.put_file(path)
            for name in _FOLDERS[1:]:
                if (folder / name).is_dir():
                    shutil.copytree(folder / name, home.state / name, dirs_exist_ok=True)
            for name, place in {_CONFIG: home.config, "token": home.state / "token"}.items():
                if (folder / name).is_file() and not place.exists():
                    place.parent.mkdir(parents=True, exist_ok=True)
                    place.touch(0o600)
                    shutil.copyfile(folder / name, place)
            # The rows come last, so that a restore which was cut short can be run again.
            copying.copy_rows(source, target)
            return copying.count_tickets(target)


def _write(file: Path, members: dict[str, Path]) -> None:
    """An earlier backup is replaced only by a whole one. Only its owner may read it."""
    handle, draft = tempfile.mkstemp(dir=file.absolute().parent, prefix=f".{file.name}.")
    try:
        with os.fdopen(handle, "wb") as stream:
            with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
                for name, path in members.items():
                    with suppress(FileNotFoundError):  # It is optional, or was a temporary file.
                        archive.write(path, name)
            stream.flush()
            os.fsync(handle)
        Path(draft).replace(file)
    finally:
        Path(draft).unlink(missing_ok=True)


def _unpack(file: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(file) as archive:
            archive.getinfo(_DATABASE)
            archive.extractall(folder)
    except OSError as error:
        raise RemitError(f"cannot restore {file}: {error.strerror}.\nName a file that `remit backup` wrote.") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError):
        raise RemitError(f"{file} is not a whole backup.\nName a file that `remit backup` wrote.") from None
