"""ArcadeDB's Bolt server on loopback. Run as a script, this file is the server."""

import importlib.util
import os
import re
import sys
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pyoxigraph
import pytest
from servers import free_port, listening

USER, PASSWORD = "root", "s3cret-for-tests"
DATABASE = "films"


@dataclass
class Arcade:
    port: int
    pid: int
    driver: object

    def url(self, key="id", scheme="bolt"):
        return f"{scheme}://127.0.0.1:{self.port}/{DATABASE}" + (f"?key={key}" if key else "")

    def run(self, query, **parameters):
        with self.driver.session(database=DATABASE) as session:
            return session.run(query, parameters).values()

    def clear(self):
        self.run("MATCH (n) DETACH DELETE n")

    def load(self, nodes, links):
        """nodes: labels and properties, by any name. links: a name, a type and a name each."""
        elements, by_labels, by_type = {}, defaultdict(list), defaultdict(list)
        for name, (labels, properties) in nodes.items():
            by_labels["".join(map(after_colon, labels))].append([name, properties])
        for labels, rows in by_labels.items():
            query = f"UNWIND $rows AS row CREATE (n{labels}) SET n = row[1] RETURN row[0], elementId(n)"
            elements.update(self.run(query, rows=rows))
        for start, type, end in links:
            by_type[type].append([elements[start], elements[end]])
        for type, rows in by_type.items():
            self.run(
                "UNWIND $rows AS row MATCH (a) WHERE elementId(a) = row[0] "
                f"MATCH (b) WHERE elementId(b) = row[1] CREATE (a)-[{after_colon(type)}]->(b)",
                rows=rows,
            )

    def contents(self):
        """Every node and relationship, without the server's own ids."""

        def shown(it):
            return sorted(getattr(it, "labels", None) or [getattr(it, "type", "")]), sorted(it.items())

        rows = self.run("MATCH (n) RETURN n") + self.run("MATCH (a)-[r]->(b) RETURN a, r, b")
        return sorted(repr(list(map(shown, row))) for row in rows)


def after_colon(name):
    return ":`" + name.replace("`", "``") + "`"


def films_graph():
    """The nodes and links of the films fixture."""
    nodes, links = defaultdict(lambda: ([], {})), []
    for quad in pyoxigraph.parse(path=Path(__file__).parent.parent / "fixtures/star-wars.ttl"):
        subject, predicate, object = (re.split("[/#]", term.value)[-1] for term in quad.triple)
        if predicate == "type":
            nodes[subject][0].append(object)
        elif predicate == "label":
            nodes[subject][1].update(id=subject, name=quad.object.value)
        else:
            links.append((subject, re.sub("(?=[A-Z])", "_", predicate).upper(), object))
    return {name: node for name, node in nodes.items() if node[0]}, links


@contextmanager
def arcade(folder):
    for package in "arcadedb_embedded", "neo4j":
        if importlib.util.find_spec(package) is None:
            give_up = pytest.fail if os.environ.get("KBSPARQL_TEST_ALL_SERVERS") else pytest.skip
            give_up(f"{package} is not installed")
    import neo4j

    port = free_port()
    with (
        listening([sys.executable, __file__, port, free_port()], [port], folder) as process,
        neo4j.GraphDatabase.driver(f"bolt://127.0.0.1:{port}", auth=(USER, PASSWORD)) as driver,
    ):
        yield Arcade(port, process.pid, driver)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with arcade(tmp_path_factory.mktemp("arcade")) as started, pytest.MonkeyPatch.context() as patch:
        patch.setenv("KBSPARQL_SERVER", f"bolt://127.0.0.1:{started.port}")
        patch.setenv("KBSPARQL_USER", USER)
        patch.setenv("KBSPARQL_PASSWORD", PASSWORD)
        yield started


@pytest.fixture
def db(server):
    server.clear()
    return server


def serve(bolt_port, http_port):
    import threading

    import arcadedb_embedded

    # Made beforehand, so that it is there as soon as the port answers.
    arcadedb_embedded.create_database(f"databases/{DATABASE}").close()
    config = {
        "host": "127.0.0.1",
        "bolt_host": "127.0.0.1",
        "http_port": http_port,
        "bolt_port": bolt_port,
        "server_plugins": "Bolt:com.arcadedb.bolt.BoltProtocolPlugin",
    }
    server = arcadedb_embedded.create_server(root_path=".", root_password=PASSWORD, config=config)
    server.start()
    threading.Event().wait()


if __name__ == "__main__":
    serve(*map(int, sys.argv[1:]))
