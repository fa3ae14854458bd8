"""Credentials, each set bound to the server that it is meant for."""

import os
import re
from dataclasses import dataclass

from kbsparql.errors import UsageError
from kbsparql.store.remote.url import BOLT_SCHEMES, HTTP_SCHEMES, Origin, parse_url

ADVICE = "Set KBSPARQL_SERVER={}, and KBSPARQL_USER and KBSPARQL_PASSWORD or KBSPARQL_TOKEN."


@dataclass(frozen=True, repr=False)
class Credentials:
    """only_digest: never send the password itself. headers: those of a SPARQLWrapper, or a bearer token."""

    origin: Origin
    user: str = ""
    password: str = ""
    only_digest: bool = False
    headers: tuple[tuple[str, str], ...] = ()

    def __post_init__(self) -> None:
        # http.client would refuse it too, but with the secret in its message.
        if not all(re.fullmatch(r"[\t -~\xa0-\xff]*", value) for _, value in self.headers):
            raise UsageError(f"A token or header for {self.origin} has a character that HTTP does not allow.")

    @property
    def token(self) -> str:
        return dict(self.headers).get("Authorization", "").removeprefix("Bearer ")

    @property
    def identifies(self) -> bool:
        return bool(self.user) or any(name.lower() == "authorization" for name, _ in self.headers)


def _with_suffix(suffix: str) -> Credentials:
    server, user, password, token, scheme = (
        os.environ.get(f"KBSPARQL_{name}{suffix}", "")
        for name in ("SERVER", "USER", "PASSWORD", "TOKEN", "AUTH")
    )
    if not server:
        raise UsageError(
            f"Set KBSPARQL_SERVER{suffix} to the server that the credentials in the environment are for, "
            "such as https://example.org. They are sent to no other."
        )
    if bool(token) == bool(user) or bool(user) != bool(password):
        raise UsageError(
            f"Set either KBSPARQL_USER{suffix} and KBSPARQL_PASSWORD{suffix}, or KBSPARQL_TOKEN{suffix}."
        )
    if scheme.lower() not in ("", "basic", "digest"):
        raise UsageError(f"KBSPARQL_AUTH{suffix} must be basic or digest.")
    origin = parse_url(server, f"value of KBSPARQL_SERVER{suffix}", HTTP_SCHEMES + BOLT_SCHEMES).origin
    bearer = (("Authorization", f"Bearer {token.strip()}"),) if token else ()
    return Credentials(origin, user, password, scheme.lower() == "digest", bearer)


def from_environment() -> list[Credentials]:
    """A suffix, as in KBSPARQL_TOKEN_2, tells the variables of one server from those of another."""
    names = (name for name, value in os.environ.items() if value)
    found = (re.fullmatch(r"KBSPARQL_(?:USER|PASSWORD|TOKEN)(_\w+|)", name) for name in names)
    return [_with_suffix(suffix) for suffix in sorted({match[1] for match in found if match})]
