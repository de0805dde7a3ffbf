"""The `doa-sbl` command. A subcommand's module loads only when it runs, so that help comes at once."""

import atexit
import gc
import importlib
import os
import sys
from typing import Any

import click

from doa_sbl.model.errors import InputError

# Each is the `command` of the module with its name.
_COMMANDS = {
    "demo": "Resolve two simulated sources inside one beam, and plot them.",
    "estimate": "Find the directions in captures or a live stream.",
    "batch": "Process many captures into one folder; resumable.",
    "gui": "Open the live window.",
    "simulate": "Write a simulated capture, or serve a simulated stream.",
    "info": "Describe a capture or an array.",
    "calibrate": "Find an array's channel gains and coupling, from known sources or blind.",
    "evaluate": "Compare methods with the Cramer-Rao bound by simulation.",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return importlib.import_module(f"doa_sbl.cli.{cmd_name}").command if cmd_name in _COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        """Bad usage exits with 2 and a failure of the system with 1, neither with a traceback."""
        try:
            return super().invoke(ctx)
        except InputError as error:
            click.echo(f"Error: {error}", err=True)
            sys.exit(2)
        except BrokenPipeError:
            raise
        except (OSError, MemoryError) as error:
            raise click.ClickException(str(error) or "Out of memory. Use shorter frames or a coarser grid.") from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="doa-sbl")
def main() -> None:
    """Directions of arrival from one snapshot, on any array, with nothing to tune."""
    # Frames are spread over threads already, and BLAS's own threads would compete with them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Importing numba makes many lasting objects. Searching them for garbage would take a third of a short run.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
