"""Timing whole processes."""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

STEELFLOW = Path(sys.executable).with_name("steelflow")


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
    """Seconds, and the most memory in GB that any one process of the command held."""
    began, peak = time.perf_counter(), 0
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    while True:
        with suppress(psutil.TimeoutExpired):
            if process.wait(0.5):
                raise SystemExit(f"{command} failed")
            return time.perf_counter() - began, peak / 1e9
        with suppress(psutil.Error):
            peak = max(peak, *(each.memory_info().rss for each in (process, *process.children(True))))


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
