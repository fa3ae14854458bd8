"""The review queue in headless Chromium."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from browser import chromium, tab  # noqa: F401
from handmade import EX, write
from served import serving

import kbsparql

# ruff: noqa: F811
FIXTURES = Path(__file__).parent.parent / "fixtures"
MARKUP = '<img src=x onerror="alert(1)"></a><script>alert(2)</script>'


@pytest.fixture
def expect(chromium):
    from playwright.sync_api import expect

    return expect


@pytest.fixture
def place(tmp_path):
    guesses = {(f"s{number}", "p", "o"): 0.99 - number / 100 for number in range(55)}
    write(tmp_path / "runs.trig", guesses)
    return tmp_path / "runs.trig"


def reviewing(films, place):
    label = "<http://www.w3.org/2000/01/rdf-schema#label>"
    lines = (f"<{EX}{name}> {label} {json.dumps(MARKUP + name)} ; <{EX}p> <{EX}x> ." for name in ("s0", "p"))
    (labels := place.with_name("labels.ttl")).write_text("\n".join(lines))
    return serving([FIXTURES / "star-wars.ttl", labels], films, review=place)


def stored(place):
    return {it.subject.value.removeprefix(EX): it.decision for it in kbsparql.reviews(place)}


def test_deciding_taking_back_reloading_and_restarting(tab, expect, films, place):
    rows, current = tab.locator("#queue > li"), tab.locator("#queue > [aria-current] .rank")
    with reviewing(films, place) as server:
        tab.goto(server.address + "review?state=all")
        expect(tab.locator("#place")).to_contain_text(str(place))
        expect(rows.first.locator(".term")).to_have_text([MARKUP + "s0", MARKUP + "p", "o"])
        for key in "araaz":
            tab.keyboard.press(key)
        expect(tab.locator("#said")).to_contain_text("Took back: s3")
        expect(current).to_have_text("4")
        assert stored(place) == {"s0": "accepted", "s1": "rejected", "s2": "accepted"}
        expect(tab.locator("[data-count]")).to_have_text(["52", "2", "1", "0.67", "0.98"])

        tab.keyboard.press("k")
        tab.keyboard.press("u")
        expect(rows.nth(2)).to_have_attribute("data-state", "open")
        rows.nth(4).get_by_role("button", name="Reject").click()
        expect(rows.nth(4)).to_have_attribute("data-state", "rejected")
        tab.locator("#sought").press("a")  # typing decides nothing
        tab.reload()
        expect(current).to_have_text("6")
        states = ["accepted", "rejected", "open", "open", "rejected", "open"]
        assert rows.locator(".state").all_text_contents()[:6] == states

        rows.nth(48).locator(".rank").click()
        tab.keyboard.press("j")
        expect(rows).to_have_count(55)
        tab.keyboard.press("j")
        tab.keyboard.press("a")
        expect(rows.nth(50)).to_have_attribute("data-state", "accepted")
        assert tab.locator("main img, main script").count() == 0

    with reviewing(films, place) as server:
        tab.goto(server.address + "review")
        expect(current).to_have_text("3")
        tab.get_by_label("State").select_option("accepted")
        tab.get_by_role("button", name="Filter").click()
        expect(rows.locator(".rank")).to_have_text(["1", "51"])


def test_a_failed_decision_keeps_the_place(tab, expect, films, place):
    with reviewing(films, place) as server:
        tab.goto(server.address + "review")
        whole = place.read_bytes()
        place.write_bytes(whole + b"# mine\n")
        tab.keyboard.press("j")
        tab.keyboard.press("a")
        expect(tab.get_by_role("alert")).to_contain_text("is not overwritten")
        expect(tab.locator("[aria-current=true] .failure")).to_contain_text("Not saved")
        expect(tab.locator("[aria-current=true]")).to_have_attribute("data-state", "open")
        place.write_bytes(whole)
        tab.keyboard.press("a")
        expect(tab.get_by_role("alert")).to_be_hidden()
        assert stored(place) == {"s1": "accepted"}


def test_a_similarity_is_never_called_a_confidence(tab, expect, films, tmp_path):
    source = FIXTURES / "duplicates.ttl"
    kbsparql.connect(source, jobs=1).resolve(into=tmp_path / "same.trig")
    with serving([FIXTURES / "star-wars.ttl", source], films, review=tmp_path / "same.trig") as server:
        tab.goto(server.address + "review")
        tab.keyboard.press("a")
        expect(tab.locator("[data-count=precision]")).to_have_text("1.00")
        with tab.expect_download() as export:
            tab.get_by_text("Export CSV").click()
        for text in tab.content().lower(), export.value.path().read_text():
            assert "similarity" in text and "confidence" not in text


class Stranger(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(b"<!doctype html><body>")

    def log_message(self, *_):
        pass


SEND = """([url, body, type, mode]) =>
    fetch(url, {method: "POST", body, mode, headers: {"Content-Type": type}})
        .then((it) => it.type, () => "failed")"""
SUBMIT = """([url, body]) => {
    const form = Object.assign(document.createElement("form"),
        {action: url, method: "post", enctype: "text/plain"});
    form.append(Object.assign(document.createElement("input"),
        {name: body.slice(0, -1) + ',"x":"', value: '"}'}));
    document.body.append(form);
    form.submit();
}"""
FRAME = """(url) => new Promise((onload) =>
    document.body.append(Object.assign(document.createElement("iframe"),
        {src: url, onload: () => onload()})))"""


def test_a_page_of_another_origin_cannot_decide(chromium, films, place):
    body = json.dumps({"statement": kbsparql.statements(place, "latest")[0].id, "decision": "accepted"})
    with (
        reviewing(films, place) as server,
        ThreadingHTTPServer(("127.0.0.1", 0), Stranger) as stranger,
        chromium.new_context() as context,
    ):
        threading.Thread(target=stranger.serve_forever, args=(0.01,), daemon=True).start()
        page, url = context.new_page(), server.address + "decisions"
        try:
            page.goto(f"http://127.0.0.1:{stranger.server_port}/")
        finally:
            stranger.shutdown()
        for type, mode in (
            ("application/json", "cors"),
            ("application/json", "no-cors"),
            ("text/plain", "cors"),
        ):
            assert page.evaluate(SEND, [url, body, type, mode]) in ("failed", "opaque")
        page.evaluate(FRAME, server.address + "review")
        assert page.frames[1].locator("#queue").count() == 0
        with page.expect_navigation() as submitted:
            page.evaluate(SUBMIT, [url, body])
        assert submitted.value.status == 403
        assert stored(place) == {}

        # The same request works from the server's own page, which not even itself may frame.
        page.goto(server.address + "review")
        assert "frame-ancestors 'none'" in page.reload().headers["content-security-policy"]
        assert page.evaluate(SEND, [url, body, "application/json", "cors"]) == "basic"
        assert stored(place) == {"s0": "accepted"}
