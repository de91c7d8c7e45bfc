"""The entry point: it names the commands, and turns a fault that the user can mend into one message."""

import atexit
import functools
import gc
import os
from collections.abc import Callable
from typing import Annotated, Any

import typer

from crm.errors import CrmError

from .bound import bound
from .claims import claims
from .compile import compile
from .evaluate import evaluate
from .fetch import fetch_data
from .plot import plot
from .predict import predict
from .run import run
from .starters import demo, init, schema
from .status import status
from .table import table
from .terminal import err
from .update import update

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"crm {version('crm')}")
        raise typer.Exit


@app.callback()
def crm(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Learn from dependent data: streams whose recent past says which model to use next.

    To draw the figures of Zimin's thesis "Learning from Dependent Data", run:
    \b
      crm fetch-data airline
      crm run configs/airline.yaml
      crm plot results/
    """


def _out_of_memory(error: MemoryError, arguments: dict[str, Any]) -> str:
    """The readers note on the error which file they were reading. Otherwise it is the command's table."""
    file = next(iter(getattr(error, "__notes__", [])), arguments.get("path"))
    if file is None:
        return "Error: out of memory. Try fewer --jobs, a shorter `history` or larger `thresholds`."
    if file == str(arguments.get("model")):
        return f"Error: out of memory while opening the model {file}. It needs a machine with more."
    jobs = ", fewer --jobs" if "jobs" in arguments else ""
    return (
        f"Error: out of memory on the table {file}, which is held whole. Try fewer of its rows or columns"
        f"{jobs}, or a machine with more memory."
    )


def _reporting(command: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(command)
    def guarded(*args: Any, **kwargs: Any) -> None:
        try:
            return command(*args, **kwargs)
        except CrmError as error:
            message, code = f"Error: {error}", 1
        except BrokenPipeError:
            raise  # Typer ends quietly when the reader of a pipe has gone
        except OSError as error:
            place = f": {error.filename}" if error.filename else ""
            message, code = f"Error: {error.strerror or error}{place}", 1
        except MemoryError as error:
            message, code = _out_of_memory(error, kwargs), 1
        except KeyboardInterrupt:
            message, code = "Interrupted. What was stored before is unchanged.", 130
        err.print(message, style="red")
        raise typer.Exit(code)

    return guarded


_GROUPS: dict[str, tuple[Callable[..., None], ...]] = {
    "Reproduce the thesis": (fetch_data, run, plot),
    "Write a paper": (claims, table, bound),
    "Predict from your own table": (evaluate, predict, update, status),
    "Get started": (demo, init, schema, compile),
}
for _group, _commands in _GROUPS.items():
    for _command in _commands:
        app.command(rich_help_panel=_group)(_reporting(_command))


def tune_process() -> None:
    """Call it before NumPy is imported."""
    # Our matrices are small, so threads only compete with each other and with the other processes.
    for library in ("OPENBLAS", "OMP", "MKL"):
        os.environ.setdefault(f"{library}_NUM_THREADS", "1")
    # Importing makes many objects and little garbage, and the operating system frees what is left at the end.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def main() -> None:
    tune_process()
    app(prog_name="crm")
