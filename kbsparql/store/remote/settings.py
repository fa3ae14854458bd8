"""What the environment says about the use of servers."""

import math
import os
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from kbsparql.errors import UsageError


@dataclass(frozen=True)
class Settings:
    """timeout: seconds for a whole reply. rate: requests a second, or None for the default."""

    timeout: float = 120
    retries: int = 4
    rate: float | None = None
    max_triples: int = 10_000_000

    @staticmethod
    def from_environment() -> Settings:
        given = {
            "timeout": _number("KBSPARQL_TIMEOUT", float, 0.001),
            "retries": _number("KBSPARQL_RETRIES", int, 0),
            "rate": _number("KBSPARQL_RATE", float, 0.001),
            "max_triples": _number("KBSPARQL_MAX_TRIPLES", int, 1),
        }
        return Settings(**{name: value for name, value in given.items() if value is not None})


def _number(name: str, kind: type, least: float) -> Any:
    if not (text := os.environ.get(name)):
        return None
    with suppress(ValueError):
        if least <= (value := kind(text)) < math.inf:
            return value
    whole = "whole " if kind is int else ""
    raise UsageError(f"{name} must be a {whole}number of at least {least}, not {text!r}.")
