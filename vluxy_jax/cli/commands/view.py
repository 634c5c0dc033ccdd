"""Show a level in 3D in the browser, with what is heard painted on its floor.

vluxy view town.rbxl --all-sounds --occlusion 0.5
vluxy view office.wkt --sound 2,3 --wall-loss-db 30 --corners

Drag sounds, open doors, click a spot to see why it hears what it does, and fit the options to marks.
It takes the flags of `vluxy map`, serves this machine alone, and runs until Ctrl-C.
"""

import argparse
import functools
import importlib.util
import sys
import threading
import webbrowser
from contextlib import suppress

from ..shared import flags, maps, viewing
from ..shared.terminal import say
from . import map as drawn_map

_RESOLUTION = 400
_GRACE = 2  # seconds in which most mistakes are found, so that no browser is opened for them


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"must be a whole number from 0 to 65535, not {text!r}")
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_level_flags(parser)
    add = parser.add_argument
    add("--port", type=_port, default=0, metavar="N", help="the port to listen on (any that is free)")
    add("--no-browser", action="store_true", help="print the address, and open no browser")
    add("--all-storeys", action="store_true", help="also draw the roofs and the other storeys")
    add("--labels", metavar="CSV", help="start with the marks of a table, as for `vluxy tune`")
    add("-o", "--output", metavar="PNG", help="first write the picture that `vluxy map` would")
    maps.add_flags(parser, _RESOLUTION, each_value="button")


def run(args: argparse.Namespace) -> None:
    if importlib.util.find_spec("viser") is None:
        raise ImportError('the viewer needs viser; in a clone of vluxy_jax, run pip install ".[viewer]"')
    from ...viewer.page import app, server

    with server.listening_on(args.port) as listener:  # A port that is taken is told before a large file is read.
        if args.output is not None:
            drawn_map.run(args)
        announce = functools.cache(lambda: _announce(f"http://{server.HOST}:{listener.getsockname()[1]}", args))
        with server.serving(listener) as running:
            with app.after(_GRACE, announce):
                page = app.opening(running, args.level, lambda: viewing.view_from(args))
            announce()
            with suppress(KeyboardInterrupt):
                page.run()


def _announce(address: str, args: argparse.Namespace) -> None:
    say(f"The viewer is at {address} until you press Ctrl-C.")
    sys.stdout.flush()
    if not args.no_browser:
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()  # It may never return.
