"""Filling in templates. Every value is escaped."""

import functools
import re
from pathlib import Path

import jinja2
from markupsafe import Markup

TEMPLATES = Path(__file__).with_name("templates")
STATIC = Path(__file__).with_name("static")

_LONGEST_UNBROKEN = 20
_JOINT = re.compile(r"(?<=\S)(?=/)|(?<=_)(?=[^\W_])")


@functools.cache
def environment(*folders: Path) -> jinja2.Environment:
    """Finds templates in `folders`, and then this package's."""
    made = jinja2.Environment(
        loader=jinja2.FileSystemLoader([*folders, TEMPLATES]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    made.filters.update(
        thousands="{:,}".format, percent="{:.0%}".format, decimals=_decimals, breakable=_breakable
    )
    return made


def _decimals(value: float | None, places: int = 2) -> str:
    return "" if value is None else f"{value:.{places}f}"


def _breakable(label: str) -> str:
    """A long name without spaces breaks where its parts meet."""
    return Markup("<wbr>").join(_JOINT.split(label)) if len(label) > _LONGEST_UNBROKEN else label


def render(name: str, /, *folders: Path, **values: object) -> str:
    """The result is marked as markup, so another template takes it as it is."""
    return Markup(environment(*folders).get_template(name).render(values))


@functools.cache
def stylesheet() -> str:
    """For a page that holds its styles itself."""
    return Markup((STATIC / "style.css").read_text(encoding="utf-8"))
