"""The entry point, which turns every failure into one message and exit status 2."""

import atexit
import logging
import os
import sys
import traceback
from contextlib import suppress
from typing import NoReturn

import click

from kbsparql.cli import startup
from kbsparql.cli.commands import cli
from kbsparql.cli.output import printable
from kbsparql.cli.serve_command import serve
from kbsparql.cli.space_commands import similar, taxonomy
from kbsparql.cli.validate_command import validate
from kbsparql.errors import KbsparqlError
lazy from kbsparql.bar import Bar

_FAILED = 2

cli.add_command(serve)
cli.add_command(validate)
cli.add_command(similar)
cli.add_command(taxonomy)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        Bar.write(printable(record.getMessage()), file=sys.stderr)


def run(arguments: list[str] | None = None) -> int:
    """Run a command and return its exit status."""
    log, notices = logging.getLogger("kbsparql"), _Notices()
    log.addHandler(notices)
    log.setLevel(logging.INFO)
    try:
        with cli.make_context("kbsparql", sys.argv[1:] if arguments is None else list(arguments)) as context:
            cli.invoke(context)
        sys.stdout.flush()
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.ClickException as error:
        error.show()
    except BrokenPipeError:  # whoever reads the output has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        log.error("Interrupted.")
    except MemoryError:
        log.error("Error: Out of memory. Narrow the work with --predicate, --exclude or --effort quick.")
    except (KbsparqlError, OSError) as error:
        log.error("Error: %s", error)
    except Exception as error:
        if os.environ.get("KBSPARQL_DEBUG"):
            traceback.print_exc()
        log.error("Error: This is a bug in kbsparql: %r. Set KBSPARQL_DEBUG=1 for a traceback.", error)
    else:
        return 0
    finally:
        log.removeHandler(notices)
    return _FAILED


def _end_at_once(status: int) -> NoReturn:
    for stream in sys.stdout, sys.stderr:
        with suppress(OSError):
            stream.flush()
    os._exit(status)


def main() -> NoReturn:
    # RDF, JSON and CSV are UTF-8, whatever the locale.
    sys.stdout.reconfigure(encoding="utf-8", newline="")  # type: ignore[union-attr]
    startup.spare_imports()
    status = None
    # After all other cleaning up. Taking the modules apart would take as long as answering a question.
    atexit.register(lambda: status == 0 and _end_at_once(0))
    if status := run():
        _end_at_once(status)  # Python would wait for threads that are still compiling or inside Oxigraph
    sys.exit(0)
