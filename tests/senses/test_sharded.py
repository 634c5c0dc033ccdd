"""Many devices. JAX fixes their number at start-up, so each test is a program of its own."""

import socket
import subprocess
import sys

import pytest

from tests.support.folders import TESTS

PROGRAM = TESTS / "support" / "programs" / "on_a_mesh.py"


def run_together(*argument_lists):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    processes = [subprocess.Popen([sys.executable, PROGRAM, *arguments], **options) for arguments in argument_lists]
    try:
        return [process.communicate(timeout=500)[0] for process in processes]
    finally:
        for process in processes:
            process.kill()


def test_four_devices():
    (output,) = run_together([])
    assert "agreed on 4 devices in 1" in output, output


@pytest.mark.slow
def test_two_processes():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = str(probe.getsockname()[1])
    for output in run_together([port, "0"], [port, "1"]):
        assert "agreed on 4 devices in 2" in output, output
