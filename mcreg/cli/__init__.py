"""The command line, a thin layer over the library."""

import atexit
import gc
import io
import logging
import os
import signal
import sys
import threading
from typing import Any

import click

from mcreg import InputError, RunError, __version__
from mcreg.cli.coef import coef
from mcreg.cli.compare import compare
from mcreg.cli.cv import cv
from mcreg.cli.fit import fit
from mcreg.cli.infer import infer
from mcreg.cli.plot import plot
from mcreg.cli.predict import predict
from mcreg.cli.report import report
from mcreg.cli.simulate import simulate
from mcreg.cli.stability import stability
from mcreg.cli.study import study
from mcreg.cli.summary import summary
from mcreg.cli.table import table


class _MessageHandler(logging.StreamHandler):
    """A message that names Python's keywords also carries a version that names the flags."""

    def format(self, record: logging.LogRecord) -> str:
        return getattr(record, "for_command_line", None) or super().format(record)


class _Program(click.Group):
    """Turns each expected kind of failure into a short message and its exit status."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for purpose, commands in COMMANDS_BY_PURPOSE.items():
            with formatter.section(purpose):
                formatter.write_dl(
                    [(f"{each.name:{width}}", each.get_short_help_str(85)) for each in commands]
                )

    def main(self, *arguments: Any, **keywords: Any) -> Any:
        # Text that a stream cannot encode, such as τ in Windows-1252, is printed as an escape.
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")
        return super().main(*arguments, **keywords)

    def invoke(self, ctx: click.Context) -> Any:
        if threading.current_thread() is threading.main_thread():
            # SIGTERM unwinds the stack as Ctrl-C does, which removes drafts and releases locks.
            previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
            ctx.call_on_close(lambda: signal.signal(signal.SIGTERM, previous))
        try:
            super().invoke(ctx)
            sys.stdout.flush()
            return
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return
        except InputError as error:
            status, message = 2, f"Error: {error.for_command_line}"
        except RunError as error:
            status, message = 1, f"Error: {error.for_command_line}"
        except OSError as error:
            status, message = 1, f"Error: {error}"
        except EOFError as error:  # click would take it for Ctrl-D, and print "Aborted!".
            status, message = 1, f"Error: a file or a connection ended too early. {error}"
        except MemoryError as error:
            status, message = 1, f"Error: out of memory. {error}"
        except KeyboardInterrupt:
            status, message = 130, "Interrupted."
        click.echo(message, err=True)
        ctx.exit(status)


@click.command(epilog="\b\nExamples:\n  mcreg completion bash\n  mcreg completion fish")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script that lets a shell complete commands and options.

    For bash, put eval "$(mcreg completion bash)" in ~/.bashrc.
    """
    from click.shell_completion import get_completion_class

    script = get_completion_class(shell)
    assert script
    click.echo(script(main, {}, "mcreg", "_MCREG_COMPLETE").source())


COMMANDS_BY_PURPOSE = {
    "Fit a model": [cv, fit],
    "Use a result": [coef, predict, summary, table, plot, report],
    "Find effects": [infer, stability],
    "Compare methods": [compare, simulate, study],
    "Set up": [completion],
}


@click.group(
    cls=_Program,
    commands=[each for commands in COMMANDS_BY_PURPOSE.values() for each in commands],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="""\b
Examples:
  mcreg simulate -o demo
  mcreg cv demo/X.csv demo/Y.csv
  mcreg coef mcreg-cv --long
  mcreg predict mcreg-cv demo/X_test.csv --truth demo/Y_test.csv
  mcreg report mcreg-cv -o report.html""",
)
@click.version_option(__version__, prog_name="mcreg")
def main() -> None:
    """Penalised regression of many responses (Y) on many predictors (X).

    The model can allow for measurement error in the predictors. Start with cv, and give its result
    folder to coef, predict, plot or report. Each command has its own --help.
    """
    # The libraries make many long-lived objects. Sweeping them takes a quarter of a short run.
    gc.set_threshold(2_000_000)
    atexit.register(gc.freeze)
    messages = logging.getLogger("mcreg")
    messages.handlers = [_MessageHandler()]
    messages.setLevel(logging.INFO)
