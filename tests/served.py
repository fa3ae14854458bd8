"""Starting kbsparql's own server, and talking to it."""

import http.client
import json
import time
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from urllib.parse import urlencode, urlsplit

import psutil

import kbsparql

RUNAWAY = "SELECT (COUNT(*) AS ?n) { ?a ?b ?c . ?d ?e ?f . ?g ?h ?i . ?j ?k ?l . ?m ?o ?p }"
FORDS_FILM = "SELECT (kb:object(ex:ford, ex:starredIn) AS ?x) {}"
PATIENCE = 300


def serving(source, model, **options):
    return kbsparql.serve(source, model, port=0, wait=False, **{"time_limit": PATIENCE, **options})


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self):
        return self.body.decode()

    @property
    def result(self):
        """A bool, or each row's values in the order of the variables."""
        assert self.status == 200, self.text
        found = json.loads(self.body)
        if "boolean" in found:
            return found["boolean"]
        names = found["head"]["vars"]
        return [
            tuple(row.get(name, {}).get("value") for name in names) for row in found["results"]["bindings"]
        ]

    def refuses(self, status, words):
        assert (self.status, self.headers.get_content_type()) == (status, "text/plain"), self.text
        return words in self.text


@contextmanager
def sent(url, method="GET", body=None, headers=None):
    """The connection, with the request under way."""
    parts = urlsplit(url)
    with closing(http.client.HTTPConnection(parts.netloc, timeout=PATIENCE)) as connection:
        connection.request(method, f"{parts.path}?{parts.query}", body, headers or {})
        yield connection


def reply_on(connection):
    response = connection.getresponse()
    return Reply(response.status, response.headers, response.read())


def fetch(*request, **named):
    with sent(*request, **named) as connection:
        return reply_on(connection)


def asking(url, text, headers=None, kind="query", **parameters):
    headers = {"Content-Type": f"application/sparql-{kind}", **(headers or {})}
    return sent(f"{url}?{urlencode(parameters, doseq=True)}", "POST", text.encode(), headers)


def ask(*query, **named):
    with asking(*query, **named) as connection:
        return reply_on(connection)


def updating(server, text):
    return asking(server.url, text, {"Authorization": f"Bearer {server.token}"}, "update")


def update(server, text):
    with updating(server, text) as connection:
        return reply_on(connection)


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True


def runaways(root=None):
    """The workers that have run for long enough to be given a lower priority."""
    root, found = root or psutil.Process(), []
    for process in root.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if process.nice() > root.nice() and not is_gone(process):
                found.append(process)
    return found
