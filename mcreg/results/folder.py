"""Output folders, which appear whole or not at all, and which lose nothing that is not mcreg's.

A result is written to a hidden draft folder. For a new folder, renaming the draft completes the
job. `replacement` puts the draft's files into a folder that exists.
"""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from mcreg import __version__
from mcreg.errors import InputError, RunError, listing
from mcreg.results.permissions import inherit_permissions
from mcreg.results.replacement import (
    HIDDEN,
    MANIFEST,
    Run,
    draft_name,
    locked,
    manifest,
    replace_result,
)

FORMAT = 3


def describe(command: str, options: dict[str, Any]) -> Run:
    """The entries with which every `run.json` starts."""
    identity = {"program": "mcreg", "format": FORMAT, "version": __version__, "command": command}
    return identity | {"options": options, "seed": options.get("seed")}


def _job_identity(run: Run) -> Any:
    """Two runs that agree in these values give the same result."""
    inputs = {role: source["sha256"] for role, source in run.get("inputs", {}).items()}
    return run.get("version"), run.get("command"), run.get("options"), inputs


def scratch(folder: Path, run: Run) -> Path:
    """The folder for a job's journal. Those of other jobs with the same output lie beside it."""
    name = f"{HIDDEN}tasks-{_short_hash(folder.resolve().name)}"
    beside = folder.resolve().parent / name
    place = folder / name if folder.is_dir() and not beside.exists() else beside
    return place / _short_hash(_job_identity(run))


def _short_hash(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def claim(folder: Path, run: Run, names: list[str], overwrite: bool) -> None:
    """Refuse, before any work, a folder that cannot take the files `names` without a loss."""
    try:
        nearest = next(place for place in (folder, *folder.absolute().parents) if place.exists())
        os.rmdir(tempfile.mkdtemp(prefix=HIDDEN, dir=nearest))
        if folder.exists():
            with locked(folder):
                _refuse_loss(folder, run, names, overwrite)
    except OSError as error:
        raise InputError(
            f"{folder} cannot be written: {error.strerror}. Give another -o."
        ) from None


def _refuse_loss(folder: Path, run: Run, names: list[str], overwrite: bool) -> None:
    earlier = manifest(folder) or {}
    held = {name for name in os.listdir(folder) if not name.startswith(HIDDEN)}
    if earlier and (earlier["command"] == "simulate") != (run["command"] == "simulate"):
        raise InputError(
            f"{folder} holds the output of mcreg {earlier['command']}. Give another -o."
        )
    if foreign := sorted(held & {MANIFEST, *names} - set(earlier.get("files", []))):
        raise InputError(
            f"{folder} holds {listing(foreign)}, which mcreg did not write and will not replace. "
            "Give another -o."
        )
    if held and not overwrite and _job_identity(earlier) != _job_identity(run):
        what = (
            "the result of another run" if earlier else f"other files ({listing(sorted(held), 3)})"
        )
        raise InputError(f"{folder} holds {what}. Give another -o, or --overwrite.")


def publish(folder: Path, run: Run, write: Callable[[Path], None], overwrite: bool) -> None:
    """Have `write` fill a draft folder, and make that the result in `folder`."""
    claim(folder, run, [], overwrite)
    existed = folder.is_dir()
    draft = (folder if existed else folder.parent) / draft_name()
    try:
        # The files that the draft will replace may be private, so it is private until then.
        draft.mkdir(0o700 if existed else 0o777, parents=True)
        write(draft)
        names = sorted([MANIFEST, *os.listdir(draft)])
        write_json(draft / MANIFEST, run | {"files": names})
        for name in names:
            with open(draft / name, "r+b") as file:
                os.fsync(file.fileno())
        if not folder.exists():
            with suppress(OSError):  # Another run may have just made the folder.
                draft.rename(folder)
                return
        with locked(folder):
            _refuse_loss(folder, run, names, overwrite)
            _keep_permissions(folder, draft)
            replace_result(folder, draft)
    except OSError as error:
        raise RunError(f"{folder} could not be written: {error.strerror or error}.") from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _keep_permissions(folder: Path, draft: Path) -> None:
    """A file that the earlier result did not have gets the permissions of its `run.json`."""
    for file in draft.iterdir():
        if original := next(filter(Path.exists, (folder / file.name, folder / MANIFEST)), None):
            inherit_permissions(original, file)
    inherit_permissions(folder, draft)  # Readers must be able to enter it as `.mcreg-next`.


def write_json(path: Path, value: Any) -> None:
    """The bytes of a file name that are not UTF-8 become JSON escapes, and are read back intact."""
    text = json.dumps(value, indent=1, ensure_ascii=False, allow_nan=False)
    path.write_text(text + "\n", encoding="utf-8", errors="backslashreplace")
