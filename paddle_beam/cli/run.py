"""Run a script written for Paddle 1.x, unedited, by supplying paddle.fluid."""

import argparse
import runpy
import sys
from pathlib import Path

from paddle_beam.cli._old_imports import supply_old_imports


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "script", nargs=argparse.PARSER, metavar="SCRIPT", help="the script, then its arguments"
    )


def run(args: argparse.Namespace) -> int:
    script = Path(args.script[0])
    if not script.is_file():
        raise FileNotFoundError(f"there is no script {str(script)!r}")
    supply_old_imports()
    sys.argv = args.script
    sys.path.insert(0, str(script.resolve().parent))
    try:
        runpy.run_path(sys.argv[0], run_name="__main__")
    except BrokenPipeError:
        raise
    except Exception as error:
        # The script's own failure: report it as Python would, without the frames above it.
        frames = error.__traceback__
        while frames and frames.tb_frame.f_globals.get("__name__") in (__name__, "runpy"):
            frames = frames.tb_next
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        return 1
    return 0
