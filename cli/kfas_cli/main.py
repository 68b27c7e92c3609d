"""The entry point."""

import io
import logging
import os
import sys
import warnings
from importlib import import_module
from typing import Annotated

import typer

import keras_fas
from keras_fas.utils.progress import say
from keras_fas.utils.quiet import owning_output

COMMANDS = (
    "demo", "simulate", "capture", "inspect", "train", "evaluate", "calibrate", "metrics",
    "reproduce", "export", "predict", "benchmark", "pretrain",
)  # fmt: skip

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for _name in COMMANDS:
    app.command(_name)(getattr(import_module(f"kfas_cli.commands.{_name}"), _name))


@app.callback(invoke_without_command=True)
def options(
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
    verbose: Annotated[bool, typer.Option("--verbose", help="Show TensorFlow's and LiteRT's own logs.")] = False,
) -> None:
    """Face liveness detection for stereo and for RGB + depth + IR cameras."""
    if version:
        typer.echo(f"kfas {keras_fas.__version__}")
        raise typer.Exit
    os.environ.setdefault("KERAS_BACKEND", "tensorflow")
    if verbose:
        os.environ["KFAS_VERBOSE"] = "1"
    else:
        logging.getLogger("tensorflow").setLevel(logging.ERROR)
        warnings.filterwarnings("ignore", module=r"PIL\.")
        for name, level in (
            ("TF_CPP_MIN_LOG_LEVEL", "3"),
            ("OPENCV_FFMPEG_LOGLEVEL", "-8"),
            ("GRPC_VERBOSITY", "NONE"),
        ):
            os.environ.setdefault(name, level)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # results name users' files, in any script
    try:
        with owning_output():
            app(prog_name="kfas")
    except keras_fas.InputError as error:
        say(f"Error: {error}")
        sys.exit(2)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        say(f"Error: {place}{error.strerror or error}. Check the path, its permissions and the free space.")
        sys.exit(2)
