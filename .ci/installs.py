"""Run the main job from fresh installs, and check that they understand each other's models.

python .ci/installs.py

"pinned" is pip with constraints.txt, and "plain" is pip alone, which takes the newest libraries.
"""

import json
import math
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TOLERANCE = 1e-6  # relative: two builds of a linear algebra library round differently


def run(*command, **options):
    """Return the command's output, or exit with it if the command fails."""
    done = subprocess.run(command, capture_output=True, text=True, **options)
    if done.returncode:
        sys.exit(f"Failed: {' '.join(map(str, command))}\n{done.stdout}{done.stderr}")
    return done.stdout


def install(folder):
    # A copy keeps the leavings of earlier builds out of the wheel.
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in listed.split("\0"):
        if (ROOT / name).is_file():
            (folder / "source" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / "source" / name)
    run(sys.executable, "-m", "venv", folder / "venv")
    pins = ["--constraint", "constraints.txt"] if folder.name == "pinned" else []
    run(folder / "venv/bin/pip", "install", "--no-compile", *pins, ".", cwd=folder / "source")
    shutil.rmtree(folder / "source")


def main_job(step, installed, saved):
    """Run a step of main_job.py with one install, on the workspace of the same install or another."""
    foreign = ("STEELFLOW_", "MLFLOW_", "PREFECT_", "PYTHONPATH")
    settings = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
    return run(installed / "venv/bin/python", ROOT / ".ci/main_job.py", step, cwd=saved, env=settings)


def train(folder):
    began = time.monotonic()
    install(folder)
    installed = time.monotonic()
    versions = main_job("compare", folder, folder).strip()
    answers = json.loads(main_job("predict", folder, folder))
    took = f"installed in {installed - began:.0f} s, ran in {time.monotonic() - installed:.0f} s"
    print(f"{folder.name}: {took}, with {versions}", flush=True)
    return answers


def differences(own, other):
    """Return the models whose answers differ."""

    def agree(a, b):
        return math.isclose(a, b, rel_tol=TOLERANCE) if isinstance(a, float) else a == b

    return [
        model
        for model in sorted(own.keys() | other.keys())
        if len(own.get(model, ())) != len(other.get(model, ()))
        or not all(map(agree, own[model], other[model], strict=True))
    ]


def check(scratch):
    """Yield each fault."""
    pinned, plain = folders = scratch / "pinned", scratch / "plain"
    with ThreadPoolExecutor(2) as pool:
        own = dict(zip(folders, pool.map(train, folders), strict=True))
    for saver, reader in ((pinned, plain), (plain, pinned)):
        read = json.loads(main_job("predict", reader, saver))["answers"]
        print(f"{reader.name} predicted with {len(read)} models saved by {saver.name}", flush=True)
        if models := differences(own[saver]["answers"], read):
            yield f"{reader.name} answers otherwise than {saver.name}, which saved them: {models}"
    if own[pinned]["tags"] != own[plain]["tags"]:
        yield f"The digests differ.\npinned: {own[pinned]['tags']}\nplain: {own[plain]['tags']}"


def main():
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit("\n".join(check(Path(scratch))) or None)


if __name__ == "__main__":
    main()
