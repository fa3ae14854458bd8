"""`validate` on a source, or on the files of a git repository."""

import os
import tempfile
from pathlib import Path
from typing import Any

import pyoxigraph

from kbsparql.api.connecting import connect
from kbsparql.api.model import Model, PathLike, listed
from kbsparql.api.reading import Reading
from kbsparql.api.report import Report
from kbsparql.errors import SourceError, UsageError
from kbsparql.store.opening import is_path
from kbsparql.store.remote.url import has_scheme
from kbsparql.store.repository import Repository


def validate(
    source: Any,
    model: Model | PathLike | None = None,
    *,
    since_commit: str | None = None,
    staged: bool = False,
    jobs: int | None = None,
    **options: Any,
) -> Report:
    """`Connection.validate`, with its options and those of `connect`.

    since_commit: compare with this git revision. The source is then paths or patterns, as git takes them.
    staged: judge the files as they are staged, by default against HEAD.

    >>> validate("fixtures/star-wars.ttl", films, change=[]).passed
    True
    """
    reading = {name: options.pop(name) for name in (*Reading.__annotations__, "scheduler") if name in options}
    if since_commit is None and not staged:
        return connect(source, model, jobs=jobs, **reading).validate(**options)
    if options.get("change") is not None or options.get("since") is not None:
        raise UsageError("--since-commit and --staged take the place of --change and --since.")
    patterns = listed(source) if isinstance(source, list | tuple) else [source]
    if not patterns or not all(is_path(it) and not has_scheme(it) for it in patterns):
        raise UsageError(
            "With --since-commit or --staged, a source is a path or a pattern in the repository."
        )
    patterns = list(map(os.fspath, patterns))
    others = [Path(options[name]) for name in ("shapes", "baseline") if is_path(options.get(name))]
    # `pre-commit run --from-ref` stages nothing, and names the revision in this way.
    revision = since_commit or os.environ.get("PRE_COMMIT_FROM_REF") or "HEAD"
    with tempfile.TemporaryDirectory(prefix="kbsparql-") as scratch:
        repository = Repository(patterns, others, Path(scratch))
        new, old = repository.staged() if staged else repository.working(), repository.committed(revision)
        if not (new or old):
            raise SourceError(f"No RDF file or table in the repository matches {' '.join(patterns)}.")
        options["since"] = old or pyoxigraph.Store()
        return connect(new or pyoxigraph.Store(), model, jobs=jobs, **reading).validate(**options)
