"""Timing whole processes."""

import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

STEELFLOW = Path(sys.executable).with_name("steelflow")
# A user's Python keeps its bytecode.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def timed(work, *arguments, **settings):
    """The seconds, and the result."""
    began = time.perf_counter()
    result = work(*arguments, **settings)
    return time.perf_counter() - began, result


def seconds_of(work, *arguments):
    return timed(work, *arguments)[0]


def run(*command):
    """The seconds of a command, which must succeed."""
    seconds, done = timed(subprocess.run, list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{command} failed:\n{done.stderr}")
    return seconds


def run_watched(*command):
    """Return a command's seconds, its processes' CPU seconds, and the most memory in GB that any one held."""
    before, peak = os.times(), 0
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, *(each.memory_info().rss for each in (process, *process.children(True))))
        time.sleep(0.1)
    if process.returncode:
        raise SystemExit(f"{command} failed")
    *_, user, system, seconds = np.subtract(os.times(), before)
    return seconds, user + system, peak / 1e9


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def start_up(*command):
    """The seconds until a command that serves says how to stop it."""
    began = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
        if not any("Ctrl-C" in line for line in process.stdout):
            raise SystemExit(f"{command} failed")
        seconds = time.perf_counter() - began
        process.terminate()
        process.communicate()
    return seconds


def best_of(count, *commands):
    """The least seconds of each command, taken in turn."""
    return np.min([[run(*command) for command in commands] for _ in range(count)], axis=0)


def row(work, ours, peer=np.nan, note=""):
    return {"work": work, "ours": ours, "peer": peer, "ratio": peer / ours, "note": note}
