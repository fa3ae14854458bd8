import json
from dataclasses import dataclass

import pytest

from kbsparql.cli.main import run


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    def records(self):
        assert self.status == 0, self.err
        return [json.loads(line) for line in self.out.splitlines()]

    def fails_with(self, *words):
        errors = [line for line in self.err.splitlines() if line.startswith("Error:")]
        assert (self.status, self.out, len(errors)) == (2, "", 1), self.err
        assert "Traceback" not in self.err and "bug in kbsparql" not in self.err
        for word in words:
            assert word in errors[0]
        return True


@pytest.fixture
def cli(capsys):
    def call(*arguments):
        capsys.readouterr()
        status = run([str(argument) for argument in arguments])
        return Outcome(status, *capsys.readouterr())

    return call


@pytest.fixture(scope="session")
def films_file(films, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "films.kbm"
    films.save(path)
    return path


@pytest.fixture(scope="session")
def demo_file(demo, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "demo.kbm"
    demo.save(path)
    return path
