"""URLs, which may hold secrets in their user part and query string."""

import ipaddress
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import quote, unquote, urlsplit

from kbsparql.errors import UsageError

_BOLT_SAFETY = {name + tls: rank for name in ("bolt", "neo4j") for rank, tls in enumerate(("", "+ssc", "+s"))}
HTTP_SCHEMES, BOLT_SCHEMES = ("https", "http"), tuple(_BOLT_SAFETY)
_PORTS = {"http": 80, "https": 443} | dict.fromkeys(BOLT_SCHEMES, 7687)
_KEPT = "%/:=&?~+!$,;'()*[]@"


def has_scheme(given: object) -> re.Match[str] | None:
    """No message should repeat the rest of such a text, since it may hold a password."""
    return re.match(r"(?i)[a-z][a-z0-9+]+:/", str(given))


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Origin(NamedTuple):
    scheme: str
    host: str
    port: int

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{host}" + ("" if self.port == _PORTS[self.scheme] else f":{self.port}")

    @property
    def is_loopback(self) -> bool:
        return is_loopback(self.host)

    def includes(self, other: Origin) -> bool:
        """Whether what is meant for this may go to the other: itself, or the same site with TLS."""
        if self.scheme in BOLT_SCHEMES and other.scheme in BOLT_SCHEMES:
            return self[1:] == other[1:] and _BOLT_SAFETY[self.scheme] <= _BOLT_SAFETY[other.scheme]
        return other == self or (self, other) == (("http", self.host, 80), ("https", self.host, 443))


@dataclass(frozen=True)
class Url:
    """As text it leaves out what may be secret."""

    origin: Origin
    path: str
    query: str = field(repr=False)
    user: str = field(repr=False)
    password: str = field(repr=False)

    def __str__(self) -> str:
        return f"{self.origin}{self.path}"

    @property
    def requested(self) -> str:
        return f"{self}?{self.query}" if self.query else str(self)


def is_url(given: object, schemes: Sequence[str] = HTTP_SCHEMES) -> bool:
    return isinstance(given, str) and given.lstrip().lower().startswith(tuple(f"{it}://" for it in schemes))


def parse_url(text: str, role: str = "endpoint's URL", schemes: Sequence[str] = HTTP_SCHEMES) -> Url:
    try:
        parts = urlsplit(text.strip())
        host = (parts.hostname or "").encode("idna").decode()
        origin = Origin(parts.scheme, host, parts.port or _PORTS[parts.scheme])
        # With a slash in the password, its start would pass for the host and port.
        is_valid = parts.scheme in schemes and "@" not in parts.path + parts.query + parts.fragment
    except ValueError, KeyError:
        is_valid = False
    if not is_valid or not re.fullmatch(r"[\w.:%-]+", host):
        raise UsageError(
            f"The {role} must look like {schemes[0]}://host:port/path. "
            "Percent-encode any @, / or # in its password, and any @ after its host."
        )
    path, query = quote(parts.path, _KEPT), quote(parts.query, _KEPT)
    return Url(origin, path, query, unquote(parts.username or ""), unquote(parts.password or ""))
