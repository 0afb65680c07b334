"""A results folder: its layout, loading it, and replacing what it holds without losing anything."""

import hashlib
import json
import os
import platform
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import filelock
from pydantic import BaseModel

from wsnmerge import __version__
from wsnmerge.errors import InputError
from wsnmerge.notes import Note
from wsnmerge.results.deployment import is_deployment, layout_geojson
from wsnmerge.results.files import FORMAT_VERSION, NewerFormat, check_version, file_stem, reading, to_json
from wsnmerge.results.replay import REPLAY_DATA, REPLAY_PAGE, Replay
from wsnmerge.results.result import Result
from wsnmerge.results.tables import column_types, read_table, write_table

SCENARIO = "resolved-scenario.yaml"
LAYOUT = "layout.geojson"
REPORT = "report.html"
FIGURES = "figures"
MODELS = "models"
HANDOVER = "export.json"
MANIFEST = "manifest.json"
_STAGE = ".wsnmerge-partial-"
_READY = ".wsnmerge-ready"
_TO_DELETE = ".to-delete.json"
_LOCK = ".wsnmerge-lock"
_AS_THEY_ARE = ("command", "name", "finding", "failures", "facts", "inputs", "scope")
"""What a result and its manifest have in common."""
PACKAGES = ("simpy", "networkx", "numpy", "scipy", "scikit-learn", "pandas", "numba", "shapely")
_MAIN_TABLES = ("summary", "rounds", "nodes", "runs", "points", "decay", "curves")
_USUAL_FILES = (MANIFEST, REPORT, SCENARIO, *(f"{table}.csv" for table in _MAIN_TABLES))


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    command: str
    name: str
    finding: str
    notes: list[str]
    note_parts: list[tuple[str, str, str]] = []
    """The code, the fact and the advice of each note. Early folders have only the text."""
    failures: list[str]
    facts: dict[str, Any]
    versions: dict[str, str]
    inputs: dict[str, str]
    scope: list[str]
    tables: dict[str, dict[str, str]]
    """The type of each column of each table."""
    rows: dict[str, int]
    models: dict[str, str]
    """The file of each strategy's model."""
    files: list[str]
    """All that wsnmerge wrote here, and so all that it may delete."""
    scenario_digest: str = ""
    """Of the resolved scenario as it was written. Without one, the scenario is kept as if it were edited."""

    def save(self, stage: Path) -> None:
        (stage / MANIFEST).write_bytes(to_json(self.model_dump(), indent=1).encode())


def versions() -> dict[str, str]:
    return {"python": platform.python_version(), "wsnmerge": __version__} | {p: version(p) for p in PACKAGES}


def read_manifest(folder: Path) -> Manifest:
    with reading(path := folder / MANIFEST):
        if (folder / _READY).exists():  # A move was killed, and whoever holds the folder next ends it.
            with in_use(folder):
                pass
    if not path.is_file():
        raise InputError(f"There are no results here: {MANIFEST} is missing. Give a run's folder.", folder)
    with reading(path):
        document = json.loads(path.read_bytes())
        check_version(document, path)
        manifest = Manifest.model_validate(document)
        for world in manifest.facts.get("worlds", {}).values():  # Early folders have a single sink.
            if place := world.pop("sink", None):
                world.setdefault("sinks", {"sink": place})
        for name in (*manifest.files, *manifest.models.values(), *manifest.tables):
            if not _stays_inside(name):
                raise ValueError(f"'{name}' is outside the folder")
    return manifest


def _write(result: Result, stage: Path) -> None:
    """Write a result, without figures, into an empty folder."""
    for name, table in result.tables.items():
        write_table(table, stage / f"{name}.csv")
    models = {strategy: f"{MODELS}/{file_stem(strategy)}.json" for strategy in result.models}
    for strategy, name in models.items():
        (stage / MODELS).mkdir(exist_ok=True)
        (stage / name).write_bytes(to_json(result.models[strategy]).encode())
    if result.replay:
        (stage / REPLAY_DATA).write_bytes(result.replay.packed)
    if result.handover:
        (stage / HANDOVER).write_bytes(to_json(result.handover).encode())
    (stage / SCENARIO).write_bytes(result.scenario.encode())
    if is_deployment(result):
        (stage / LAYOUT).write_bytes(to_json(layout_geojson(result)).encode())
    Manifest(
        **{name: getattr(result, name) for name in _AS_THEY_ARE},
        notes=result.notes,
        note_parts=[Note.of(note).parts for note in result.notes],
        versions=versions(),
        tables={name: column_types(table) for name, table in result.tables.items()},
        rows={name: len(table) for name, table in result.tables.items()},
        models=models,
        files=_files_in(stage),
        scenario_digest=_digest(stage / SCENARIO),
    ).save(stage)


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()  # git may change line ends.


@contextmanager
def redrawing(folder: Path) -> Iterator[Path]:
    """A place to write the report and its figures, which replace the folder's own on success."""
    drawn = [name for name in read_manifest(folder).files if name == REPORT or name.startswith(f"{FIGURES}/")]
    with adding(folder, drawn) as stage:
        (stage / FIGURES).mkdir()
        yield stage


@contextmanager
def adding(folder: Path, obsolete: Sequence[str] = ()) -> Iterator[Path]:
    """A place to write files, which on success join the folder's own and replace those that are obsolete."""
    manifest = read_manifest(folder)
    with in_use(folder), _staging(folder, obsolete) as stage:
        yield stage
        manifest.files = sorted({*manifest.files} - {*obsolete} | {*_files_in(stage)})
        manifest.save(stage)


def load(folder: Path) -> Result:
    """The result saved in a folder."""
    manifest = read_manifest(folder)
    tables, models = {}, {}
    for name, types in manifest.tables.items():
        with reading(path := folder / f"{name}.csv"):
            tables[name] = read_table(path, types)
            if len(tables[name]) != manifest.rows[name]:
                raise ValueError(f"it has {len(tables[name])} rows, and had {manifest.rows[name]}")
    for strategy, name in manifest.models.items():
        with reading(path := folder / name):
            models[strategy] = json.loads(path.read_bytes())
    with reading(path := folder / HANDOVER):
        handover = json.loads(path.read_bytes()) if path.is_file() else {}
    with reading(path := folder / SCENARIO):
        scenario = path.read_text(encoding="utf-8")
    replay = None
    if REPLAY_DATA in manifest.files and (path := folder / REPLAY_DATA).exists():  # It is large, and may go.
        with reading(path):
            replay = Replay(path.read_bytes(), path)
    return Result(
        **{name: getattr(manifest, name) for name in _AS_THEY_ARE},
        notes=list(map(Note.of, manifest.note_parts or manifest.notes)),
        tables=tables,
        models=models,
        scenario=scenario,
        folder=folder,
        handover=handover,
        replay=replay,
    )


@dataclass(frozen=True)
class Destination:
    folder: Path
    command: str
    force: bool = False
    scope: Collection[str] = ()
    """Earlier results whose scope lies within this are replaced unasked, since the new ones contain them."""
    inputs: Collection[Path] = ()
    """Never replaced, even by force."""

    def check(self, names: Iterable[str] = _USUAL_FILES) -> None:
        """Refuse a folder that cannot be written, or where writing `names` would lose something unasked."""
        folder = self.folder
        nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise InputError(
                f"{nearest} is not a folder that can be written to. Choose another --out.", folder
            )
        earlier = self._earlier()
        ours = {*earlier.files, MANIFEST} if earlier else set()
        taken = [name for name in names if (folder / name).exists() and name not in ours]
        inputs = {path.resolve() for path in self.inputs}
        own = folder / SCENARIO
        edited = earlier and own.is_file() and _digest(own) != earlier.scenario_digest
        if earlier and not edited:  # A folder's own resolved scenario may be run again: it is our text.
            inputs.discard(own.resolve())
        for name in (*taken, *ours):
            if (folder / name).resolve() in inputs:
                raise InputError(f"The results would replace the input {name}. Choose another --out.", folder)
        if self.force:
            return
        if edited:
            raise self._refusal(f"a {SCENARIO} that may have been edited")
        if earlier and not (earlier.command == self.command and set() < {*earlier.scope} <= {*self.scope}):
            raise self._refusal(f"the results of `{earlier.command}` on '{earlier.name}'")
        if taken:
            raise self._refusal(taken[0])
        if not earlier and any((folder / FIGURES).glob("*")):  # Figures' names are known only when drawn.
            raise self._refusal(f"files in {FIGURES}/")

    def save(self, result: Result, attached: Iterable[Path] = ()) -> None:
        """Write the result, with the `attached` files. Earlier results stay whole until all is written."""
        earlier = self._earlier()
        with _staging(self.folder, earlier.files if earlier else ()) as stage:
            for file in attached:
                shutil.move(file, stage)
            _write(result, stage)
            self.check([*_files_in(stage), *([REPLAY_PAGE] if result.replay else [])])
        result.folder = self.folder

    def _earlier(self) -> Manifest | None:
        try:
            return read_manifest(self.folder)
        except NewerFormat:
            raise
        except InputError:
            return None

    def _refusal(self, held: str) -> InputError:
        advice = "Choose another folder with --out, or overwrite with --force."
        return InputError(f"This folder already holds {held}. {advice}", self.folder)


@contextmanager
def in_use(folder: Path) -> Iterator[None]:
    """Keep other commands out of `folder`. Nothing stays behind of one that wrote nothing."""
    made = [path for path in (folder, *folder.parents) if not path.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / _LOCK).acquire(blocking=False)
    except filelock.Timeout:
        advice = "Wait until it ends, or choose another folder with --out."
        raise InputError(f"This folder is in use by another command. {advice}", folder) from None
    try:
        with lock:
            _move_in(folder)
            yield
    finally:
        with suppress(OSError):  # Only now, since Windows deletes no open file.
            (folder / _LOCK).unlink(missing_ok=True)
            for path in made:
                path.rmdir()


@contextmanager
def _staging(folder: Path, obsolete: Iterable[str]) -> Iterator[Path]:
    """A hidden place to write into. On success its files move into `folder`, and the `obsolete` ones go.

    One rename decides: before it the old files count, and after it the new ones, whoever ends the move.
    """
    folder.mkdir(parents=True, exist_ok=True)
    for left_by_a_kill in folder.glob(f"{_STAGE}*"):
        shutil.rmtree(left_by_a_kill, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=_STAGE, dir=folder) as scratch:
        yield (stage := Path(scratch))
        for name in (names := _files_in(stage)):  # Steps that need room on the disk come before any change.
            (folder / name).parent.mkdir(exist_ok=True)
        (stage / _TO_DELETE).write_bytes(to_json([MANIFEST, *names, *obsolete]).encode())
        stage.rename(folder / _READY)
    try:
        _move_in(folder)
    except KeyboardInterrupt:  # The rest takes a moment.
        _move_in(folder)
        raise


def _files_in(stage: Path) -> list[str]:
    return sorted(path.relative_to(stage).as_posix() for path in stage.rglob("*") if path.is_file())


def _move_in(folder: Path) -> None:
    """All old files go before a new one comes, so that two runs never stand side by side."""
    if not (ready := folder / _READY).exists():
        return
    if (listed := ready / _TO_DELETE).exists():
        for name in filter(_stays_inside, json.loads(listed.read_bytes())):
            (folder / name).unlink(missing_ok=True)
        listed.unlink()
    for name in sorted(_files_in(ready), key=lambda name: name == MANIFEST):
        (ready / name).replace(folder / name)
    shutil.rmtree(ready)


def _stays_inside(name: str) -> bool:
    return not Path(name).anchor and ".." not in Path(name).parts
