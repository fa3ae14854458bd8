"""Real SPARQL servers on loopback."""

import os
import shutil
import socket
import subprocess
import sysconfig
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

VIRTUOSO_INI = """[Database]
DatabaseFile = v.db
[Parameters]
ServerPort = 127.0.0.1:{sql_port}
DisableUnixSocket = 1
DirsAllowed = .
[HTTPServer]
ServerPort = 127.0.0.1:{port}
ServerThreads = 5
[SPARQL]
ResultSetMaxRows = {row_cap}
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def program(name):
    path = shutil.which(name, path=sysconfig.get_path("scripts")) or shutil.which(name)
    if path is None:
        give_up = pytest.fail if os.environ.get("KBSPARQL_TEST_ALL_SERVERS") else pytest.skip
        give_up(f"{name} is not installed")
    return path


@contextmanager
def listening(command, ports, folder, env=None):
    """The process, once it accepts connections on each port. Its output goes to folder/server.log."""
    log = Path(folder) / "server.log"
    with log.open("wb") as output:
        process = subprocess.Popen(list(map(str, command)), cwd=folder, env=env, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 300
        for port in ports:
            while True:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.05)
        yield process
    finally:
        process.terminate()
        try:
            process.wait(10)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


@contextmanager
def oxigraph(folder, *options):
    """The URL of an empty server, which takes queries and updates."""
    port = free_port()
    command = [program("oxigraph"), "serve", "--location", "store", "--bind", f"127.0.0.1:{port}", *options]
    with listening(command, [port], folder):
        yield f"http://127.0.0.1:{port}/sparql"


@dataclass
class Virtuoso:
    """`update_url` wants Digest authentication, as user kb with password pw."""

    folder: Path
    port: int
    sql_port: int

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/sparql"

    @property
    def update_url(self):
        return self.url + "-auth"

    def sql(self, statements):
        command = [program("isql-vt"), f"127.0.0.1:{self.sql_port}", "dba", "dba", f"exec={statements}"]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        assert "*** Error" not in done.stdout + done.stderr, done.stdout + done.stderr

    def load(self, path, graph):
        """A Turtle or N-Triples file."""
        name = f"{len(list(self.folder.iterdir()))}.ttl"
        shutil.copy(path, self.folder / name)
        self.sql(f"DB.DBA.TTLP(file_to_string_output('{name}'), '', '{graph}');")


@contextmanager
def virtuoso(folder, row_cap=10_000):
    server = Virtuoso(Path(folder), free_port(), free_port())
    (server.folder / "virtuoso.ini").write_text(VIRTUOSO_INI.format(row_cap=row_cap, **vars(server)))
    command = [program("virtuoso-t"), "+foreground", "+configfile", "virtuoso.ini"]
    with listening(command, [server.port, server.sql_port], folder):
        server.sql(
            "DB.DBA.USER_CREATE('kb', 'pw'); GRANT SPARQL_UPDATE TO \"kb\"; "
            'GRANT SELECT ON DB.DBA.SPARQL_SINV_2 TO "SPARQL"; '
            'GRANT EXECUTE ON DB.DBA.SPARQL_SINV_IMP TO "SPARQL";'
        )
        yield server
