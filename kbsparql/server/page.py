"""The front page."""

from html import escape

from kbsparql.server.description import signatures

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>kbsparql</title>
<h1>kbsparql</h1>
{warnings}
<form action="sparql" method="post">
<p><label>Query<br>
<textarea name="query" rows="10" cols="80">SELECT * {{ ?s ?p ?o }} LIMIT 10</textarea></label>
<p><button>Run</button>
</form>
<h2>Endpoints</h2>
<ul>
<li><a href="sparql">/sparql</a>: the data and the functions. Updates are {updates}.
<li><a href="predictions">/predictions</a>: the predictions of confidence {least:g} and above, for SERVICE.
</ul>
<h2>Functions</h2>
<p><code>PREFIX kb: &lt;urn:kbsparql:&gt;</code>
<ul>
{functions}
</ul>
</html>
"""


def front_page(takes_updates: bool, least: float, stale: dict[str, str]) -> str:
    warnings = (f"<p><b>Still serving the earlier {what}.</b> {escape(why)}" for what, why in stale.items())
    return _PAGE.format(
        warnings="\n".join(warnings),
        updates="on, and need the token" if takes_updates else "off",
        least=least,
        functions="\n".join(f"<li><code>{escape(text)}</code>" for text in signatures().values()),
    )
