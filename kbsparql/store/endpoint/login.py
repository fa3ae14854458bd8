"""Showing credentials to the servers that they are for, and keeping them out of messages."""

import base64
import json
import re
import urllib.request
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qsl, quote, quote_plus

from kbsparql.store.endpoint.address import Address
from kbsparql.store.endpoint.wire import Reply
from kbsparql.store.remote import credentials
from kbsparql.store.remote.credentials import Credentials
from kbsparql.store.remote.url import Url


def _basic(given: Credentials) -> str:
    return base64.b64encode(f"{given.user}:{given.password}".encode(errors="surrogateescape")).decode()


class Login:
    """What came with the address goes before the environment."""

    def __init__(self, address: Address) -> None:
        self._address, self._urls = address, (address.query_url, address.update_url)
        in_urls = (Credentials(url.origin, url.user, url.password) for url in self._urls if url.user)
        self._known = [*address.credentials, *in_urls, *credentials.from_environment()]
        self._challenges: dict[str, dict[str, str]] = {}
        self._refusing_basic: set[str] = set()
        self._passwords = urllib.request.HTTPPasswordMgrWithDefaultRealm()
        self._digest: Any = urllib.request.HTTPDigestAuthHandler(self._passwords)

    def _for(self, url: Url) -> Credentials:
        meant = [given for given in self._known if given.origin.includes(url.origin)]
        own = (given for given in meant if given.identifies and (given.user == url.user or not url.user))
        chosen = next(own, Credentials(url.origin))
        return replace(chosen, headers=(meant[0].headers if meant else ()) + chosen.headers)

    def sign(self, request: urllib.request.Request, url: Url) -> None:
        """Raises ValueError or URLError for a kind of Digest that urllib lacks."""
        given = self._for(url)
        if challenge := self._challenges.get(str(url)):
            self._passwords.add_password(None, str(url.origin), given.user, given.password)
            request.add_header(
                "Authorization", f"Digest {self._digest.get_authorization(request, challenge)}"
            )
        elif given.user and not given.only_digest and str(url) not in self._refusing_basic:
            # Unasked, since a server may show a stranger less without ever asking.
            request.add_header("Authorization", f"Basic {_basic(given)}")
        for name, value in given.headers:
            request.add_header(name, value)

    def accepts_challenge(self, reply: Reply, url: Url) -> bool:
        """Whether the request is worth signing again."""
        offers = (
            re.search(r"(?i)\bDigest\s+(.*)", it) for it in reply.headers.get_all("WWW-Authenticate", [])
        )
        challenges = [
            urllib.request.parse_keqv_list(
                [it for it in urllib.request.parse_http_list(offer[1]) if "=" in it[:-1]]
            )
            for offer in offers
            if offer
        ]
        if not self._for(url).user:
            return False
        if not challenges:
            # Virtuoso offers Digest only to a request without credentials, so try both ways in turn.
            self._challenges.pop(str(url), None)
            self._refusing_basic ^= {str(url)}
            return str(url) in self._refusing_basic
        self._challenges[str(url)] = min(challenges, key=lambda it: it.get("algorithm", "MD5") != "MD5")
        return True

    def refusal(self, url: Url) -> str:
        if self._for(url).identifies:
            return "it refuses the credentials"
        return "it wants credentials. " + credentials.ADVICE.format(url.origin).rstrip(".")

    def scrubbed(self, text: str) -> str:
        """Servers repeat requests in their errors."""
        secrets = {value for _, value in self._address.parameters}
        for url in self._urls:
            secrets |= {url.query, *(value or name for name, value in parse_qsl(url.query, True))}
        for given in self._known:
            secrets |= {given.password or given.user, _basic(given) if given.user else ""}
            secrets |= {value.split()[-1] for _, value in given.headers if value.strip()}
        forms = {
            form
            for secret in secrets - {""}
            for raw in [secret.encode(errors="replace")]
            for form in (
                secret,
                quote(raw, ""),
                quote_plus(raw),
                quote_plus(raw, "/"),
                json.dumps(secret)[1:-1],
            )
        }
        for form in sorted(forms, key=len, reverse=True):
            # A short one, such as the 1 of ?infer=1, is not looked for inside words.
            text = re.sub(re.escape(form) if len(form) > 3 else rf"\b{re.escape(form)}\b", "…", text)
        return text
