"""Headless Chromium, driven by Playwright. Test files import the fixtures `chromium` and `tab`."""

from urllib.parse import urlsplit

import pytest
from servers import program

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
PATIENCE_MS = 120_000


@pytest.fixture(scope="module")
def chromium():
    path = program("chromium")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=QUIET)
        yield browser
        browser.close()


@pytest.fixture
def tab(chromium):
    """A page. Its test fails on a dialog, a script's or the policy's error, or a request to another host."""
    context, faults = chromium.new_context(), []
    context.set_default_timeout(PATIENCE_MS)
    page = context.new_page()

    def on_console(message):
        # Chromium also logs each answer with an error status, which tests ask for.
        if message.type == "error" and "the server responded with a status" not in message.text:
            faults.append(message.text)

    def on_dialog(dialog):
        faults.append(f"A dialog: {dialog.message}")
        dialog.dismiss()

    def refuse(route):
        faults.append(f"A request for {route.request.url}")
        route.abort()

    page.on("console", on_console)
    page.on("dialog", on_dialog)
    page.on("pageerror", lambda error: faults.append(str(error)))
    context.route(lambda url: urlsplit(url).hostname != "127.0.0.1", refuse)
    yield page
    context.close()
    assert faults == [], faults
