"""The manual's examples run, in the order in which a page gives them."""

import pickle
import re
import shlex
from pathlib import Path
from urllib.request import urlopen

import pytest
from graphs import FILMS, ROOT

import kbsparql
from kbsparql.cli.main import cli as commands
from kbsparql.model import learning, snapshot_storage

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(sh|python|sparql)\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


def shell_commands(code):
    """Those that need only the fixtures. `.ci/run` runs the README's two that install the package."""
    lines = re.split(r"\n(?=\S)", code.strip())
    return [shlex.split(line) for line in lines if line.startswith(("kbsparql", "mkdir")) and "$" not in line]


def ask_once(server):
    """Takes the place of waiting for Ctrl-C."""
    with server, urlopen(server.url + "?query=ASK{}") as response:
        print(response.read())


def train_once(snapshot, predicates, options, workers, deadline=None, train=learning.train, done={}):  # noqa: B006
    """Many pages start by training the same model."""
    key = pickle.dumps([snapshot_storage.stored(snapshot), predicates, options, deadline])
    if key not in done:
        done[key] = train(snapshot, predicates, options, workers, deadline)
    return done[key]


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_examples_run(page, cli, films, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "fixtures", "queries":
        Path(name).symlink_to(ROOT / name)
    monkeypatch.setattr(kbsparql.Server, "wait", ask_once)
    monkeypatch.setattr(learning, "train", train_once)
    variables = {}
    for language, code in blocks(page):
        if language == "python":
            exec(code, variables)
        elif language == "sparql":
            assert kbsparql.connect(FILMS, films).query(code)
        else:
            for program, *arguments in shell_commands(code):
                if program == "mkdir":
                    Path(*arguments).mkdir()
                else:
                    outcome = cli(*arguments, *(["--port", 0] if arguments[0] == "serve" else []))
                    assert outcome.status == 0 and (outcome.out or "Wrote" in outcome.err), arguments


def test_every_command_and_option_is_documented():
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    for name, command in commands.commands.items():
        assert f"\n## {name}\n" in manual
        for option in (option for parameter in command.params for option in parameter.opts):
            assert not option.startswith("--") or re.search(option + r"\b", manual), option


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub("[:`']", "", heading.lower()).replace(" ", "-") for heading in headings]
