"""Counts by reason, as response headers."""

from urllib.parse import quote

_PLAIN_IN_HEADERS = " :,?()'"


def tally_headers(name: str, counts: dict[str, int]) -> dict[str, str]:
    reasons = "; ".join(f"{count} {quote(reason, _PLAIN_IN_HEADERS)}" for reason, count in counts.items())
    total = {name: str(sum(counts.values()))}
    return total | {f"{name}-Reasons": reasons} if counts else total
