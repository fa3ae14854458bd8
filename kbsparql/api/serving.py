"""A SPARQL endpoint over a source and a model."""

import logging
import os
import secrets
import sys
from pathlib import Path
from typing import Any

from kbsparql.api.connecting import connect
from kbsparql.api.model import Model, PathLike, Terms, listed
from kbsparql.errors import UsageError
from kbsparql.guarding.policy import Policy
from kbsparql.server.keeper import Keeper, Opened
from kbsparql.server.running import Server, listen
from kbsparql.server.settings import REVIEW_TOKEN_VARIABLE, TOKEN_VARIABLE, Settings
from kbsparql.server.warming import warmed
from kbsparql.store.opening import is_frame, is_path
from kbsparql.store.remote.url import has_scheme, is_loopback

log = logging.getLogger(__name__)

_SHORTEST_TOKEN = 16


def _token(variable: str) -> str:
    token = os.environ.get(variable, "").strip() or secrets.token_urlsafe(24)
    if len(token) < _SHORTEST_TOKEN:
        raise UsageError(f"{variable} must have at least {_SHORTEST_TOKEN} characters.")
    return token


def _tell(token: str | None, variable: str, purpose: str) -> None:
    if token and token != os.environ.get(variable, "").strip():
        print(f"The token for {purpose} is {token}", file=sys.stderr, flush=True)  # kept out of the log


def _local(given: Any) -> Path | None:
    return Path(given).expanduser().resolve() if is_path(given) and not has_scheme(given) else None


def _with_reviews(source: Any, review: Any) -> tuple[Any, int | None]:
    """The source with the place that keeps decisions among its stores, and which of them that is."""
    if review is None or review is False:
        return source, None
    sources = list(source) if isinstance(source, list | tuple) else [source]
    if review is True:
        if len(sources) != 1 or is_frame(sources[0]) or ((path := _local(sources[0])) and path.is_file()):
            raise UsageError(
                "Say where decisions are kept, as in `--review predictions.trig`: the file or store that "
                "`materialize --into` wrote. Only a source that is one store keeps them itself."
            )
        return source, 0
    if (path := _local(review)) and not path.exists():
        raise UsageError(
            f"There is no file or store folder {review} to keep decisions in. "
            f"Write a run there first, with `kbsparql materialize SOURCE --into {review}`."
        )
    for at, given in enumerate(sources):
        is_same_text = isinstance(given, str) and given == review
        if given is review or is_same_text or (path and path == _local(given)):
            return source, at
    return [*sources, review], len(sources)


def _policy(allow_updates: bool, guard: str | None, alpha: float | None, each: bool) -> Policy | None:
    if guard is None:
        if alpha is not None or each:
            raise UsageError("--alpha and --each go with --guard.")
        return None
    if not allow_updates:
        raise UsageError("--guard checks updates, so it needs --allow-updates.")
    return Policy(guard, Policy.alpha if alpha is None else alpha, each)


def serve(
    source: Any,
    model: Model | PathLike | None = None,
    *,
    port: int = Settings.port,
    host: str = Settings.host,
    allowed_hosts: str | tuple[str, ...] = (),
    review: Any = False,
    allow_updates: bool = False,
    guard: str | None = None,
    alpha: float | None = None,
    each: bool = False,
    time_limit: float = Settings.time_limit,
    memory_limit: int = Settings.memory_limit,
    request_limit: int = Settings.request_limit,
    queue: int = Settings.queue,
    min_confidence: float = Settings.min_confidence,
    predicates: Terms | None = None,
    jobs: int | None = None,
    wait: bool = True,
    **reading: Any,
) -> Server:
    """Answer SPARQL over HTTP until Ctrl-C or SIGTERM, or with `wait=False` until the result is closed.

    port: 0 takes any free one. allowed_hosts: names to answer to, besides those of loopback.
    review: take decisions at /review, and keep them in this file or store, or with True in the source.
    If other machines may reach the server, they need $KBSPARQL_REVIEW_TOKEN or else a new token.
    allow_updates: from those who show the token, which is $KBSPARQL_UPDATE_TOKEN or else a new one.
    guard: check each update, and "reject", "warn" or "quarantine". alpha, each: as for `kbsparql.guard`.
    time_limit, memory_limit, request_limit: of one request, in seconds and megabytes.
    jobs: how many long queries run at once. queue: how many more may wait.
    min_confidence, predicates: which predictions are served as triples.
    The other options are those of `connect`.

    >>> from urllib.request import urlopen
    >>> with serve("fixtures/star-wars.ttl", films, port=0, wait=False) as server:
    ...     urlopen(server.url + "?query=ASK{ex:ford+?p+?o}").read()
    b'{"head":{},"boolean":true}'
    """
    source, reviews_at = _with_reviews(source, review)
    if reviews_at and allow_updates:
        raise UsageError("With --allow-updates, decisions are kept in the source. Give --review no place.")
    hosts = (host, *listed(allowed_hosts))
    needs_token = reviews_at is not None and not all(map(is_loopback, hosts))
    settings = Settings(
        port=port,
        host=host,
        allowed_hosts=hosts,
        time_limit=time_limit,
        memory_limit=memory_limit,
        request_limit=request_limit,
        jobs=jobs,
        queue=queue,
        min_confidence=min_confidence,
        predicates=None if predicates is None else tuple(listed(predicates)),
        review_token=_token(REVIEW_TOKEN_VARIABLE) if needs_token else None,
    )
    policy = _policy(allow_updates, guard, alpha, each)
    token = _token(TOKEN_VARIABLE) if allow_updates else None
    model_file = None if model is None or isinstance(model, Model) else Path(model).expanduser()

    def open() -> Opened:
        kb = connect(source, model, jobs=jobs, **reading)
        return Opened(kb._source, lambda: warmed(kb._state()), lambda: kb.query_names.prefixes)

    listener = listen(settings)  # first, so that a port in use fails before the work
    try:
        keeper = Keeper(open, model_file, allow_updates, policy, reviews_at)
        for predicate in settings.predicates or ():
            keeper.edition.model().predicted(predicate)
        server = Server(listener, keeper, settings, token)
    except BaseException:
        listener.close()
        raise

    if not is_loopback(host):
        log.warning("Whoever can reach %s can read all the data, and nothing is encrypted.", host)
    log.info("Serving SPARQL at %s", server.url)
    if keeper.desk.place:
        log.info("Review at %sreview. Decisions are kept in %s.", server.address, keeper.desk.place)
    if wait:
        _tell(token, TOKEN_VARIABLE, "updates")
        _tell(settings.review_token, REVIEW_TOKEN_VARIABLE, "reviews")
        server.wait()
    return server
