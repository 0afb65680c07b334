"""Where results go, and when they may replace what is there."""

import os
import shutil
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from wsnmerge.errors import InputError
from wsnmerge.results.files import MANIFEST, NewerFormat, files_in, publish, staging
from wsnmerge.results.folder import (
    FIGURES,
    REPORT,
    SCENARIO,
    Manifest,
    read_manifest,
    scenario_is_edited,
    write,
)
from wsnmerge.results.replay import REPLAY_PAGE
from wsnmerge.results.result import Result

_MAIN_TABLES = ("summary", "rounds", "nodes", "runs", "points", "decay", "curves")
_USUAL_FILES = (MANIFEST, REPORT, SCENARIO, *(f"{table}.csv" for table in _MAIN_TABLES))


@dataclass(frozen=True)
class Destination:
    folder: Path
    command: str
    force: bool = False
    scope: Collection[str] = ()
    """Earlier results whose scope lies within this are replaced unasked, since the new ones contain them."""
    inputs: Collection[Path] = ()
    """Never replaced, even by force."""
    scope_of: Callable[[Path], Collection[str]] = lambda _: ()
    """The scope of a resolved scenario. Marks differ between releases, so an earlier one's are made anew."""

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
        edited = earlier is not None and scenario_is_edited(folder, earlier)
        if earlier and not edited:  # A folder's own resolved scenario may be run again: it is our text.
            inputs.discard((folder / SCENARIO).resolve())
        for name in (*taken, *ours):
            if (folder / name).resolve() in inputs:
                raise InputError(f"The results would replace the input {name}. Choose another --out.", folder)
        if self.force:
            return
        if earlier and not self._contains(earlier):
            raise self._refusal(f"the results of `{earlier.command}` on '{earlier.name}'")
        if edited:
            raise self._refusal(f"a {SCENARIO} that may have been edited")
        if taken:
            raise self._refusal(taken[0])
        if not earlier and any((folder / FIGURES).glob("*")):  # Figures' names are known only when drawn.
            raise self._refusal(f"files in {FIGURES}/")

    def save(self, result: Result, attached: Iterable[Path] = ()) -> None:
        """Write the result, with the `attached` files. Earlier results stay whole until all is written."""
        with staging(self.folder) as stage:
            for file in attached:
                shutil.move(file, stage)
            write(result, stage)
            self.check([*files_in(stage), *([REPLAY_PAGE] if result.replay else [])])
            earlier = self._earlier()
            publish(stage, self.folder, obsolete=earlier.files if earlier else ())
        result.folder = self.folder

    def _contains(self, earlier: Manifest) -> bool:
        def covered(scope: Collection[str]) -> bool:
            return bool(scope) and {*scope} <= {*self.scope}

        try:
            same = earlier.command == self.command
            return same and (covered(earlier.scope) or covered(self.scope_of(self.folder / SCENARIO)))
        except InputError:  # Its files may be gone.
            return False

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
