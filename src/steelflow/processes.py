"""Setting up the processes that are steelflow's own. A worker runs this before it imports anything large."""

import atexit
import gc
import os
import runpy
import signal
import sys
import threading
import time
from contextlib import suppress

_is_own = False


def tune_gc() -> None:
    """Collect garbage less often: by default Python keeps searching the objects that large imports make."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def own_process() -> None:
    """Say that this process runs steelflow and nothing else, unlike a user's script or notebook."""
    global _is_own
    _is_own = True
    # NumPy and SciPy each have an OpenBLAS, whose idle threads would spin on the cores that the other needs.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "12")  # they sleep after 2**12 cycles
    tune_gc()


def may_fork() -> bool:
    """Tell whether a copy of this process is sure to work. Others' threads would leave their locks held."""
    is_early = threading.current_thread() is threading.main_thread() and "prefect" not in sys.modules
    return _is_own and is_early and sys.platform == "linux"


def follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it."""
    import psutil

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__  # and not those of the parent's progress bar
    tune_gc()
    gc.freeze()
    os.nice(10)

    def watch() -> None:
        # On Windows os.getppid() never changes, and a dead process's id is soon given to another.
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


if __name__ == "__main__":  # run another module, with the arguments that follow its name
    own_process()
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
