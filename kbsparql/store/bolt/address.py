"""Where a database is, and which properties identify its nodes."""

from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import unquote

from kbsparql.errors import UsageError
from kbsparql.store.bolt.keys import Key
from kbsparql.store.remote.url import BOLT_SCHEMES, Url, is_url, parse_url


@dataclass(frozen=True)
class DatabaseAddress:
    """Safe to print."""

    url: Url
    keys: tuple[Key, ...]

    def __str__(self) -> str:
        return str(self.url)

    @property
    def database(self) -> str | None:
        """None is the user's home database."""
        return unquote(self.url.path[1:]) or None

    def completed_by(self, other: DatabaseAddress) -> DatabaseAddress:
        """With the other's keys and credentials, if that is the same database and this has none."""
        if str(self) != str(other):
            return self
        return DatabaseAddress(self.url if self.url.user else other.url, self.keys or other.keys)


def is_database(given: object) -> bool:
    return isinstance(given, DatabaseAddress) or is_url(given, BOLT_SCHEMES)


def database_address(given: Any) -> DatabaseAddress:
    if isinstance(given, DatabaseAddress):
        return given
    url = parse_url(given, "database's URL", BOLT_SCHEMES)
    path = url.path.rstrip("/")
    parameters = [pair.partition("=") for pair in url.query.split("&") if pair]
    keys = tuple(Key.parse(value) for name, _, value in parameters if name == "key")
    if path.count("/") > 1 or len(keys) < len(parameters) or not all(key.property for key in keys):
        raise UsageError(
            f"After {url.origin} may come only the database and its keys, as in /films?key=id "
            "or /films?key=Person:name&key=Film:title."
        )
    return DatabaseAddress(replace(url, path=path, query=""), keys)
