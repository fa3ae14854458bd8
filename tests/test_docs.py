"""The manual's examples run, in the order in which a page gives them."""

import pickle
import re
import shlex
import subprocess
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import urlopen

import pytest
from endpoint_fixtures import *  # noqa: F403
from graphs import DEMO, FILMS, ROOT

import kbsparql
from kbsparql.cli.main import cli as commands
from kbsparql.model import learning, snapshot_storage
from kbsparql.terms import WELL_KNOWN_PREFIXES

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
AS_IN_WIKIDATA = {
    "nationality": "wdt:P27",
    "FranzSchubert": "wd:Q7312",
    "Austria": "wd:Q40",
    "PeterPaulRubens": "wd:Q5599",
    "Germany": "wd:Q183",
}


def blocks(page):
    """Each as its language, the word after that, and its text. The word is a file to save, or a kind."""
    return re.findall(r"^```(\w+) ?(\S*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


def examples(page):
    """Those that need only the fixtures."""
    return [
        (language, word, code)
        for language, word, code in blocks(page)
        if word != "endpoint" and (word or language in ("sh", "python", "sparql"))
    ]


def run_shell(code, cli, monkeypatch):
    """Returns what kbsparql printed. `.ci/run` runs the README's two lines that install the package."""
    printed = ""
    for line in re.split(r"\n(?=\S)", code.strip()):
        program, *arguments = shlex.split(line, comments=True)
        if program == "cd":
            monkeypatch.chdir(*arguments)
        elif program == "kbsparql":
            arguments = arguments[:-2] if arguments[-2] == ">" else arguments
            outcome = cli(*arguments, *(["--port", 0] if arguments[0] == "serve" else []))
            assert outcome.status == line.endswith("# exits with 1"), (line, outcome.err)
            assert outcome.out or "Wrote" in outcome.err, line
            printed += outcome.out + outcome.err
        elif not line.startswith("python3 -m venv"):
            subprocess.run(line, shell=True, check=True)
    return printed


def wording(text):
    """Each line's words, without the scores, which vary with the machine."""
    return [re.sub(r"\d+\.\d+(e-\d+)?", "", line).split() for line in text.splitlines()]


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


@pytest.fixture
def desk(tmp_path, monkeypatch):
    """A folder that looks like a clone, for a user whom git knows."""
    monkeypatch.chdir(tmp_path)
    for name in "fixtures", "queries":
        Path(name).symlink_to(ROOT / name)
    Path("gitconfig").write_text("[user]\nname = test\nemail = test@example.org\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setattr(kbsparql.Server, "wait", ask_once)
    monkeypatch.setattr(learning, "train", train_once)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run(page, cli, films, desk, monkeypatch):
    variables, printed = {}, ""
    for language, word, code in examples(page):
        if word == "output":
            assert [line for line in wording(code) if line not in wording(printed)] == [], printed
        elif word:
            Path(word).write_text(code, encoding="utf-8")
        elif language == "python":
            exec(code, variables)
        elif language == "sparql":
            assert kbsparql.connect(FILMS, films).query(code)
        else:
            printed = run_shell(code, cli, monkeypatch)


def test_the_recipe_for_an_endpoint(oxigraph, cli, desk, monkeypatch):
    text = DEMO.read_text(encoding="utf-8").replace(" a ", " wdt:P31 ")
    for ours, theirs in AS_IN_WIKIDATA.items():
        text = re.sub(rf"ex:{ours}\b", theirs, text)
    prefixes = "".join(f"@prefix {name}: <{WELL_KNOWN_PREFIXES[name]}> .\n" for name in ("wd", "wdt"))
    Path("wikidata.ttl").write_text(prefixes + text, encoding="utf-8")
    oxigraph.load(Path("wikidata.ttl"))
    for language, word, code in blocks(ROOT / "docs/recipes.md"):
        if (language, word) == ("sh", "endpoint"):
            run_shell(code.replace("http://localhost:7878/sparql", oxigraph.url), cli, monkeypatch)
        elif word == "endpoint":
            with urlopen(oxigraph.url + "?" + urlencode({"query": code})) as response:
                assert b"/entity/Q7312" in response.read()
    assert sorted(review.decision for review in kbsparql.reviews(oxigraph.url)) == ["accepted", "rejected"]
    assert not kbsparql.runs(oxigraph.url)


def test_every_command_and_option_is_documented():
    reference = (ROOT / "docs/commands.md").read_text(encoding="utf-8")
    for name, command in commands.commands.items():
        assert f"\n## {name}\n" in reference
        for option in (option for parameter in command.params for option in parameter.opts):
            assert not option.startswith("--") or re.search(option + r"\b", reference), option


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub("[:`']", "", heading.lower()).replace(" ", "-") for heading in headings]
