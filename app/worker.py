"""The process of one job. The app waits for it to take its lock, so large imports come after that."""

import os
import signal
import sys
import traceback
from contextlib import suppress
from pathlib import Path

from steelflow.app.jobs import Job, stored
from steelflow.errors import InputError, SteelflowError
from steelflow.listener import Listener, listening
from steelflow.messages import Message
from steelflow.processes import own_process
from steelflow.workspace import lock


def _work(job: Job) -> str:
    """Do the job, and return its result as HTML."""
    from steelflow.app import assess, campaign, design, train
    from steelflow.app.page import Page

    messages: list[object] = []
    progress = {"messages": messages, "done": 0, "total": 0}

    def tell(text: str) -> None:
        messages.append(stored(text))
        job.write("progress", progress)

    def advance(done: int, total: int) -> None:
        progress.update(done=done, total=total)
        job.write("progress", progress)

    works = {"train": train.work, "assess": assess.work, "design": design.work, "suggest": campaign.work}
    with listening(Listener(tell, advance)):
        return works[job.request["kind"]](Page(job.request["path"], job.form), job)


def run(job: Job) -> None:
    try:
        job.write("result", _work(job))
    except (SteelflowError, OSError) as error:
        message = error.message if isinstance(error, SteelflowError) else Message(str(error))
        job.write("fault", {"message": stored(message), "is_input": isinstance(error, InputError)})
    except Exception as error:
        traceback.print_exc()
        text = f"steelflow itself failed: {error!r}. The details are in {job.folder / 'output.log'}."
        job.write("fault", {"message": [text], "is_input": False})


if __name__ == "__main__":
    own_process()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a program in the background inherits "ignore"
    this = Job(Path(sys.argv[1]))
    with suppress(KeyboardInterrupt), lock(this.lock):
        this.write("process", os.getpid())
        run(this)
