"""Many clients against `kbsparql serve`, with malformed and runaway queries mixed in.

Every answer is compared with that of `kbsparql.connect`, and the memory of all the server's processes
is sampled.
"""

import http.client
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np
import psutil
import pyoxigraph

import kbsparql
from benchmarks import arguments, tables

_PRODUCT = "?a ?b ?c . ?d ?e ?f . ?g ?h ?i . ?j ?k ?l . ?m ?n ?o"
ENDLESS = f"SELECT (COUNT(*) AS ?count) {{ {_PRODUCT} }}"
HUNGRY = f"SELECT * {{ {_PRODUCT} }} ORDER BY ?c"
DEEP = f"ASK {{ FILTER({'!' * 300_000}true) }}"  # the parser recurses without any bracket

_HEADERS = {"Content-Type": "application/sparql-query", "Accept": "text/tab-separated-values"}
_SAMPLED_LINKS = 200
_SECONDS_BEFORE_LEAVING = 0.5
_BUSY = {503: b"busy"}
_LIMITS = {**_BUSY, 504: b"time limit", 507: b"memory limit"}
_PHASES = 6


class Case(NamedTuple):
    """answer: the right one, if there is one. errors: the statuses that are right, with words to expect."""

    kind: str
    text: str
    answer: bytes | None
    errors: dict[int, bytes] = _LIMITS


@dataclass
class Report:
    """memory: samples of the proportional set size, in megabytes."""

    statuses: dict[str, Counter[int]] = field(default_factory=lambda: defaultdict(Counter))
    seconds: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    wrong: list[str] = field(default_factory=list)
    memory: list[float] = field(default_factory=list)


def _ordinary(source: Path, model: Path) -> list[Case]:
    kb = kbsparql.connect(source, model)
    predicted = {row.predicate for row in kb.info().predicates}
    rows: Any = kb.query("SELECT ?s ?p ?o { ?s ?p ?o FILTER(isIRI(?s) && isIRI(?o)) }")
    links = sorted(tuple(map(str, row)) for row in rows if row["p"] in predicted)
    cases = []
    for s, p, o in random.Random(0).sample(links, min(len(links), _SAMPLED_LINKS)):
        ranks = "VALUES ?k { 1 2 3 4 5 6 7 8 9 10 }"
        for kind, text in {
            "look-up": f"SELECT ?p ?o {{ {s} ?p ?o }} ORDER BY ?p STR(?o) LIMIT 20",
            "confidence": f"SELECT (kb:confidence({s}, {p}, {o}) AS ?c) {{}}",
            "top 10": f"SELECT ?k ?o {{ {ranks} BIND(kb:object({s}, {p}, ?k) AS ?o) }} ORDER BY ?k",
        }.items():
            answer = kb.answer(text, lambda rows: rows.serialize(format=pyoxigraph.QueryResultsFormat.TSV))  # type: ignore[arg-type]
            cases.append(Case(kind, text, answer.result))
    return cases


def _troublesome(address: str) -> list[Case]:
    return [
        Case("malformed", "SELECT * { ?s ?p }", None, {**_LIMITS, 400: b"syntax error"}),
        Case("malformed", "ASK { FILTER(kb:object(1)) }", None, {**_LIMITS, 400: b"takes"}),
        Case(
            "SERVICE", f"ASK {{ SERVICE <http://{address}/sparql> {{}} }}", None, {**_LIMITS, 403: b"refused"}
        ),
        Case("deeply nested", DEEP, None, {**_LIMITS, 500: b"crashed"}),
        Case("endless", ENDLESS, None),
        Case("hungry", HUNGRY, None),
        Case("abandoned", ENDLESS, None),
    ]


@contextmanager
def _server(source: Path, model: Path, *options: object) -> Iterator[tuple[psutil.Process, str]]:
    command = [sys.executable, "-m", "kbsparql", "serve", source, "--model", model, "--port", 0, *options]
    with (
        tempfile.NamedTemporaryFile() as log,
        subprocess.Popen(list(map(str, command)), stderr=log) as process,
    ):
        try:
            while not (found := re.search(r"http://(\S+)/sparql", said := Path(log.name).read_text())):
                if process.poll() is not None:
                    raise click.ClickException(said)
                time.sleep(0.1)
            yield psutil.Process(process.pid), found[1]
        finally:
            process.terminate()


def _megabytes(server: psutil.Process) -> float:
    total = 0
    for process in server, *server.children(recursive=True):
        with suppress(psutil.Error):
            memory = process.memory_full_info()
            total += getattr(memory, "pss", memory.uss)
    return total / (1 << 20)


def _client(address: str, cases: Iterator[Case], until: float) -> list[tuple[Case, int, bool, float]]:
    """Each case with its status, whether the reply was right, and its seconds."""
    done = []
    with closing(http.client.HTTPConnection(address)) as connection:
        while (started := time.monotonic()) < until:
            case = next(cases)
            connection.request("POST", "/sparql", case.text.encode(), _HEADERS)
            if case.kind == "abandoned":
                time.sleep(_SECONDS_BEFORE_LEAVING)
                connection.close()
                done.append((case, 0, True, _SECONDS_BEFORE_LEAVING))
                continue
            response = connection.getresponse()
            body, status = response.read(), response.status
            is_right = body == case.answer if status == 200 else case.errors.get(status, b"\0") in body
            done.append((case, status, is_right, time.monotonic() - started))
    return done


def measure(
    source: Path,
    model: Path,
    *,
    seconds: float,
    time_limit: float,
    memory_limit: int,
    trouble: float,
    clients: int = 16,
) -> Report:
    """trouble: the share of the queries that are not ordinary."""
    ordinary, report = _ordinary(source, model), Report()
    with _server(source, model, "--time-limit", time_limit, "--memory-limit", memory_limit) as (
        server,
        address,
    ):
        troublesome = _troublesome(address)

        def cases(seed: int) -> Iterator[Case]:
            choices = random.Random(seed)
            yield from troublesome[seed::clients] if trouble else ()  # each kind, however short the run
            while True:
                yield choices.choice(troublesome if choices.random() < trouble else ordinary)

        until = time.monotonic() + seconds
        with ThreadPoolExecutor(clients) as pool:
            running = [pool.submit(_client, address, cases(seed), until) for seed in range(clients)]
            while wait(running, 0.5).not_done and time.monotonic() < until:
                report.memory.append(_megabytes(server))
    for case, status, is_right, took in (row for client in running for row in client.result()):
        report.statuses[case.kind][status] += 1
        report.seconds[case.kind].append(took)
        if not is_right:
            report.wrong.append(f"{status} for {case.text[:200]}")
    return report


def _row(kind: str, report: Report) -> list[object]:
    statuses = ", ".join(
        f"{status or 'none'}: {count:,}" for status, count in sorted(report.statuses[kind].items())
    )
    return [
        kind,
        statuses,
        *(f"{1000 * it:,.1f}" for it in np.percentile(report.seconds[kind], [50, 95, 99])),
    ]


@click.command(context_settings={"show_default": True})
@click.argument("source", type=click.Path(exists=True, path_type=Path))
@click.argument("model", type=click.Path(exists=True, path_type=Path))
@click.option("--clients", type=arguments.COUNT, default=16)
@click.option("--seconds", default=60.0)
@click.option("--trouble", default=0.02, help="The share of malformed and runaway queries.")
@click.option("--time-limit", default=2.0, help="The server's.")
@click.option("--memory-limit", default=256, help="The server's.")
def main(source: Path, model: Path, **settings: Any) -> None:
    """Put a server for SOURCE and MODEL under load. Exits with 1 if any reply is wrong."""
    report = measure(source, model, **settings)
    header = ("Query", "Statuses", "Median ms", "95% ms", "99% ms")
    tables.print_table(header, (_row(kind, report) for kind in sorted(report.statuses)))
    answered = sum(statuses[200] for statuses in report.statuses.values())
    phases = [part for part in np.array_split(report.memory, _PHASES) if len(part)]
    click.echo(
        f"\n{answered / settings['seconds']:,.0f} answers a second, {len(report.wrong)} wrong replies."
    )
    for name, summary in ("Least", min), ("Median", statistics.median), ("Most", max):
        click.echo(f"{name} MB in each sixth of the run: " + ", ".join(f"{summary(it):.0f}" for it in phases))
    if report.wrong:
        raise click.ClickException(f"The first wrong reply: {report.wrong[0]}")


if __name__ == "__main__":
    main()
