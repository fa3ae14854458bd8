"""Putting the contexts that JSON-LD refers to in their place, since Oxigraph loads none."""

import functools
import json
from http.client import HTTPException
from typing import Any
from urllib.parse import urljoin

lazy from rdflib.plugins.shared.jsonld.util import source_to_json

from kbsparql.store import limits
from kbsparql.store.text import ContentError

_MOST_REFERRALS = 10


def _check_chains(context: dict[str, Any]) -> None:
    """No chain of definitions is longer than the number of terms that define others."""
    used = set()
    for term, definition in context.items():
        parts = definition.values() if isinstance(definition, dict) else [definition]
        names = [part for part in (term, *parts) if isinstance(part, str)]
        used |= {*names, *(name.partition(":")[0] for name in names)} - {term}
    if len(used & context.keys()) > limits.CHAINED_TERMS:
        raise ContentError(
            f"its @context builds on over {limits.CHAINED_TERMS:,} of its own terms, the limit"
        )


class Contexts:
    def __init__(self, address: str, fetch: bool) -> None:
        self._address, self._fetch, self._size = address, fetch, 0
        self._loaded = functools.cache(self._load)

    def whole(self, context: Any) -> str:
        """JSON on one line, which refers to no other context."""
        try:
            return json.dumps(self._resolved(context, self._address, 0))
        except RecursionError:
            raise ContentError("its @context nests too deeply") from None

    def _resolved(self, context: Any, address: str, referrals: int) -> Any:
        if isinstance(context, str):
            parts, size = self._loaded(urljoin(address, context), address, referrals + 1)
            self._size += size
            if self._size > limits.FETCHED_SIZE:
                raise ContentError(
                    f"its contexts add up to over {limits.FETCHED_SIZE // 10**6} MB, the limit. "
                    "Name each once, above a @graph"
                )
            return parts
        if isinstance(context, list):
            parts = [self._resolved(part, address, referrals) for part in context]
            return [*(part if isinstance(part, list) else [part]) for part in parts]
        if not isinstance(context, dict):
            return context
        whole = {}
        if isinstance(imported := context.get("@import"), str):
            for part in self._resolved(imported, address, referrals):
                whole.update(part if isinstance(part, dict) else {})
        for term, definition in context.items():
            if isinstance(definition, dict) and "@context" in definition:
                definition = definition | {
                    "@context": self._resolved(definition["@context"], address, referrals)
                }
            # JSON-LD ignores the @base of a remote context.
            if term != "@import" and not (term == "@base" and referrals):
                whole[term] = definition
        _check_chains(whole)
        return whole

    def _load(self, address: str, referrer: str, referrals: int) -> tuple[list[Any], int]:
        if not self._fetch:
            raise ContentError(
                f"it needs the @context {address}, and kbsparql fetches nothing unasked. "
                "Use --fetch, or put the context in the file"
            )
        is_local = address.startswith("file:") and referrer.startswith("file:")
        if not is_local and not address.startswith(("http://", "https://")):
            raise ContentError(f"{referrer} may not refer to the @context {address}")
        if referrals > _MOST_REFERRALS:
            raise ContentError(f"the @context {address} refers to itself, or through too many others")
        # It follows redirects, and the Link header by which schema.org names its context.
        try:
            document, _ = source_to_json(address)
        except (OSError, ValueError, HTTPException) as error:
            raise ContentError(f"cannot load the @context {address}: {error}") from error
        if not isinstance(document, dict) or "@context" not in document:
            raise ContentError(f"{address} holds no @context")
        parts = self._resolved([document["@context"]], address, referrals)
        return parts, len(json.dumps(parts))
