"""The workbench, in a real browser and over plain HTTP."""

import csv
import html
import io
import re
from urllib.parse import urlencode, urljoin

import pyoxigraph as ox
import pytest
from browser import chromium, tab  # noqa: F401
from graphs import DEMO, EX, ex, loaded
from served import RUNAWAY, ask, fetch, serving

from kbsparql.server.workbench.examples import cookbook
from kbsparql.server.workbench.facts import PAGE_SIZE
from kbsparql.server.workbench.results import MOST_ROWS

# ruff: noqa: F811

LABEL = ox.NamedNode("http://www.w3.org/2000/01/rdf-schema#label")
MARKUP = 'Trap "><img src=x onerror=alert(1)></template><script>alert(2)</script>{{ 7*7 }}'
TRAP = ox.NamedNode("javascript:alert('trap')")
FORMULAS = ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1+1"]
TOWNS = [f"town{number:03}" for number in range(2 * PAGE_SIZE + 7)]
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


@pytest.fixture(scope="module")
def server(demo):
    store, anonymous = loaded(DEMO), ox.BlankNode()
    added = [
        (ex("Paris"), ex("inCountry"), ex("Euro")),
        (TRAP, LABEL, ox.Literal(MARKUP)),
        (TRAP, ex("bornIn"), ex("Warsaw")),
        (TRAP, ox.NamedNode("javascript:alert('predicate')"), ox.Literal(MARKUP)),
        (TRAP, ex("said"), ox.Triple(TRAP, LABEL, ox.Literal(MARKUP))),
        (ex("Oslo"), ex("mayor"), anonymous),
        (anonymous, LABEL, ox.Literal("The mayor")),
        *((ex("sheet"), ex("cell"), ox.Literal(text)) for text in FORMULAS),
        *((ex(town), ex("inCountry"), ex("Chile")) for town in TOWNS),
    ]
    store.extend(ox.Quad(*triple) for triple in added)
    with serving(store, demo, jobs=2) as running:
        yield running


def address(server, path, **parameters):
    return f"{server.address}{path}?{urlencode(parameters)}"


def shows(locator, text):
    from playwright.sync_api import expect

    expect(locator).to_contain_text(text)


def run(tab, text):
    tab.get_by_label("SPARQL query").click()
    tab.keyboard.press("ControlOrMeta+a")
    tab.keyboard.insert_text(text)
    tab.keyboard.press("Control+Enter")


def test_from_a_search_to_the_evidence_and_the_query_that_checks_it(server, tab, demo):
    tab.goto(server.address)
    shows(tab.locator(".tiles"), "Chile")
    tab.keyboard.press("/")
    tab.keyboard.type("CURÍE\n")
    tab.get_by_role("link", name="Marie Curie").click()
    shows(tab.locator("#facts"), re.compile(r"born in\s+Warsaw.*label\s+Marie Curie @en", re.S))
    shows(tab.locator("#similar"), demo.label(demo.similar("ex:MarieCurie")[0].entity))
    [(confidence,)] = ask(
        server.url, "SELECT (kb:confidence(ex:MarieCurie, ex:nationality, ex:Poland) AS ?x) {}"
    ).result
    best = tab.locator("#missing li").first
    shows(best, re.compile(rf"nationality\s*Poland\s+{float(confidence):.2f}"))
    best.get_by_role("link", name="why").click()
    shows(tab.locator("h1"), "Marie Curie nationality Poland")
    shows(tab.locator("main"), "Warsaw")
    tab.goto(urljoin(tab.url, tab.locator('a[href^="query?"]').first.get_attribute("href")))
    shows(tab.locator("#results"), "Warsaw")


def test_a_doubtful_fact_is_marked_and_explained(server, tab):
    tab.goto(address(server, "entity", id=EX + "Paris"))
    shows(tab.locator("#facts"), "doubtful among")
    marked = tab.locator("#facts li:has(.doubt)")
    assert "France" not in marked.locator(".value").all_inner_texts()
    marked.filter(has_text="has another object").get_by_role("link", name="why").click()
    shows(tab.locator("#check"), re.compile(r"Doubtful \(p = .*another object.*expect\s+France", re.S))
    tab.goto(address(server, "why", s=EX + "Berlin", p=EX + "inCountry", o=EX + "Germany"))
    shows(tab.locator("#check"), "Not doubtful")


def test_many_facts_come_in_pages(server, tab):
    tab.goto(address(server, "entity", id=EX + "Chile"))
    tab.get_by_role("link", name="Show all").click()
    seen = []
    for start in range(0, len(TOWNS), PAGE_SIZE):
        shows(tab.locator(".pager"), f"{start + 1}–")
        seen += tab.locator(".facts .value").all_inner_texts()
        if start + PAGE_SIZE < len(TOWNS):
            tab.get_by_role("link", name="Next").click()
    assert [name for name in seen if name.startswith("town")] == TOWNS
    assert not tab.get_by_role("link", name="Next").count()


def test_markup_and_scripts_stay_text(server, tab):
    def stays_text(selector):
        shows(tab.locator(selector).first, MARKUP)
        assert not tab.locator('main img, main script:not([src]), [href^="javascript" i]').count()

    tab.goto(address(server, "search", q=MARKUP))
    stays_text(".entities")
    tab.locator(".entities a").first.click()
    shows(tab.locator("#missing"), "Poland")
    stays_text("#facts")
    assert tab.title().startswith(MARKUP)
    tab.locator("#missing a.why").first.click()
    stays_text("h1.triple")
    tab.goto(address(server, "query", query="SELECT * { ?who ex:bornIn ex:Warsaw ; ?p ?o }"))
    stays_text("#results")
    tab.goto(address(server, "entity", id=MARKUP))
    stays_text(".problem")


def test_the_editor_runs_queries_and_shows_errors_in_place(server, tab):
    tab.goto(server.address + "query")
    tab.get_by_role("button", name="Likely missing values").click()
    shows(tab.locator("#results"), "confidence")
    run(tab, "SELECT * {\n ?s ?p }")
    shows(tab.locator("#status"), "syntax error at line 2")
    assert not tab.locator("#results table").count()
    run(tab, "SELECT (kb:object(ex:nobody, ex:inCountry) AS ?x) {}")
    shows(tab.locator("#results"), "1 call had no value")
    run(tab, RUNAWAY)
    tab.get_by_role("button", name="Stop").click()
    shows(tab.locator("#status"), "Stopped")
    run(tab, "SELECT (kb:object(ex:Oslo, ex:inCountry) AS ?x) {}")
    tab.locator("#results").get_by_role("link", name="Norway").click()
    shows(tab.locator("h1"), "Norway")
    tab.go_back()
    shows(tab.locator("#results"), "Norway")
    tab.get_by_label("SPARQL query").click()
    tab.keyboard.type("\nkb:pV")
    shows(tab.get_by_role("option").first, "kb:pValue")


def test_no_exported_cell_is_a_formula(server, tab):
    text = "SELECT ?cell (-1.5 AS ?number) { ex:sheet ex:cell ?cell }"
    tab.goto(address(server, "query", query=text))
    shows(tab.locator("#results"), "5 rows")
    with tab.expect_download() as download:
        tab.get_by_role("button", name="Export CSV").click()
    heading, *rows = csv.reader(io.StringIO(download.value.path().read_bytes().decode("utf-8-sig")))
    assert (heading, sorted(rows)) == (["cell", "number"], sorted(["'" + it, "-1.5"] for it in FORMULAS))
    assert "\n=1+1," in ask(server.url, text, {"Accept": "text/csv"}).text


def test_a_part_that_fails_to_load_can_be_tried_again(server, tab):
    tab.route("**/starters", lambda route: route.fulfill(status=503, body="Busy."), times=1)
    tab.goto(server.address)
    shows(tab.locator(".notice.bad"), "Busy.")
    tab.get_by_role("button", name="Try again").click()
    shows(tab.locator(".tiles"), "Chile")


def test_the_model_page_gives_a_predicates_rules_on_demand(server, tab):
    tab.goto(server.address + "model")
    tab.locator('a[href*="rules="][href*="nationality"]').first.click()
    tab.wait_for_url(re.compile("nationality#rules"))
    shows(tab.locator("#rules-1"), "nationality")


def test_a_table_has_the_first_rows_and_an_export_has_all(server):
    text = "CONSTRUCT WHERE { ?s ?p ?o }"
    [(count,)] = ask(server.url, "SELECT (COUNT(*) AS ?n) { ?s ?p ?o }").result
    assert ask(server.address + "results", text).text.count("<tr>") == 1 + MOST_ROWS
    assert len(list(csv.reader(io.StringIO(ask(server.address + "export", text).text)))) == 1 + int(count)
    assert ">true<" in ask(server.address + "results", "ASK {}").text


def test_the_editor_has_the_limits_of_the_endpoint(server):
    for url in server.address + "results", server.address + "export":
        assert ask(url, "DROP ALL", kind="update").refuses(400, "only runs queries")
        assert ask(url, f"ASK {{ SERVICE <{server.url}> {{}} }}").refuses(403, "SERVICE")
        assert ask(url, "ASK {}", {"Sec-Fetch-Site": "cross-site"}).refuses(403, "other origins")


def test_the_cookbook_is_offered_and_runs(server):
    assert len(cookbook()) >= 8
    for example in cookbook():
        assert ask(server.address + "results", example.text).status == 200


def test_the_example_of_missing_values_finds_subjects_that_have_none(server):
    texts = map(html.unescape, re.findall('data-query="([^"]*)"', fetch(server.address + "examples").text))
    [text] = (text for text in texts if "Likely missing values" in text)
    predicate = re.search(r"kb:object\(\?subject, (\S+)\)", text)[1]
    confident = [
        subject for subject, _, confidence in ask(server.url, text).result if float(confidence) > 0.8
    ]
    assert sum(not ask(server.url, f"ASK {{ <{it}> {predicate} [] }}").result for it in confident) >= 3


def test_typing_over_a_selection_needs_no_inline_style(server, tab):
    tab.goto(server.address + "query")
    tab.get_by_label("SPARQL query").click()
    tab.keyboard.press("ControlOrMeta+a")
    tab.keyboard.type("SELECT (1 AS ?x)\n{}")
    for key in "ArrowUp", "Home", "Shift+End":
        tab.keyboard.press(key)
    tab.keyboard.type("ASK")
    assert tab.locator(".cm-line").all_text_contents() == ["ASK", "{}"]
    tab.keyboard.press("Control+Enter")
    shows(tab.locator("#results"), "true")


def test_what_the_model_lacks_is_shown_too(server):
    oslo = fetch(address(server, "entity", id=EX + "Oslo")).text
    [link] = re.findall(r'href="([^"]+)"[^>]*><bdi>The mayor', oslo)
    assert "<bdi>Oslo</bdi>" in fetch(server.address + link).text
    assert "predicts nothing about it" in fetch(address(server, "entity", id=EX + "bornIn")).text


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("entity", 404, "says nothing"),
        ("entity?id=a:b", 404, "says nothing"),
        ("entity?id=%22a%22", 404, "says nothing"),
        (f"entity?id={EX}Oslo&out=a:b", 404, "no facts with"),
        (f"entity?id={EX}Chile&into={EX}inCountry&page={'9' * 5000}", 200, "town106"),
        (f"entity?id={EX}Chile&into={EX}inCountry&page=-1", 200, "town000"),
        (f"why?s={EX}Oslo&p={EX}borders&o=%22", 400, "literal"),
        ("model?rules=a:b", 400, "no predicate"),
        ("search?q=%22%00%ff", 200, "Try fewer words"),
        ("search", 200, "Type a label"),
        ("no/such/page", 404, 'href="../../static/style.css"'),
    ],
    ids=range(11),
)
def test_odd_addresses_get_a_page_that_says_what_is_wrong(server, path, status, words):
    reply = fetch(server.address + path, headers={"Accept": "text/html"})
    assert (reply.status, reply.headers.get_content_type()) == (status, "text/html")
    assert words in reply.text and reply.headers["Content-Security-Policy"] == POLICY
