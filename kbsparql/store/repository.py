"""The files of a graph as git has them."""

import os
import subprocess
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from kbsparql.errors import SourceError
from kbsparql.store import rdf_file, table_file, text
from kbsparql.store.stand_in import StandIn


def _git(
    *arguments: str, folder: Path | None = None, index: Path | None = None, names: Iterable[str] = ()
) -> str:
    """index: one to use in place of the repository's. names: for its standard input."""
    try:
        done = subprocess.run(
            ["git", *arguments],
            cwd=folder,
            env=os.environ | ({"GIT_INDEX_FILE": str(index)} if index else {}),
            input=b"\0".join(map(os.fsencode, names)),
            capture_output=True,
        )
    except FileNotFoundError:
        raise SourceError("--since-commit and --staged need git, which is not installed.") from None
    if done.returncode:
        cause = os.fsdecode(done.stderr).strip().partition("\n")[0].removeprefix("fatal: ")
        raise SourceError(f"git {arguments[0]} failed: {cause}")
    return os.fsdecode(done.stdout)


class Repository:
    """The one around the working folder. Nothing in it is changed.

    patterns: git's pathspecs. Of what they match, files of an unknown format and the `others` are left out.
    scratch: an empty folder for the copies.
    """

    def __init__(self, patterns: Sequence[str], others: Collection[Path], scratch: Path) -> None:
        self._patterns, self._scratch = patterns, scratch
        self._others = {path.resolve() for path in others}
        self._root = Path(_git("rev-parse", "--show-toplevel").removesuffix("\n"))

    def working(self) -> list[Path]:
        """Also the new files that git does not ignore."""
        paths = (self._root / name for name in self._names("--others", "--exclude-standard"))
        return [Path(os.path.relpath(path)) for path in paths if path.exists()]

    def staged(self) -> list[StandIn]:
        return self._copies("staged", None)

    def committed(self, revision: str) -> list[StandIn]:
        """HEAD has no files before the first commit."""
        try:
            tree = _git("rev-parse", "--verify", "--end-of-options", revision + "^{tree}").strip()
        except SourceError:
            if revision == "HEAD":
                return []
            raise SourceError(
                f"This repository has no commit {revision}. If it is a shallow clone, fetch more."
            ) from None
        index = self._scratch / "index"
        _git("read-tree", tree, index=index)
        return self._copies(f"in {revision}", index)

    def _names(self, *options: str, index: Path | None = None) -> list[str]:
        listed = _git(
            "ls-files", "-z", "--full-name", "--cached", *options, "--", *self._patterns, index=index
        )
        return [
            name
            for name in sorted(set(listed.split("\0")))
            if text.extension(Path(name)) in (*rdf_file.FORMATS, *table_file.EXTENSIONS)
            and (self._root / name).resolve() not in self._others
        ]

    def _copies(self, version: str, index: Path | None) -> list[StandIn]:
        """Checked out by git, so that its filters apply, such as that of LFS."""
        names, folder = self._names(index=index), self._scratch / ("committed" if index else "staged")
        _git(
            "checkout-index",
            f"--prefix={folder}/",
            "-z",
            "--stdin",
            folder=self._root,
            index=index,
            names=names,
        )
        return [StandIn(folder / name, self._root / name, f"{name} ({version})") for name in names]
