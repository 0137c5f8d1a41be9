"""Set up .venv with the pinned versions, then run the app, the demo or the tests.

It needs only Python 3.14. Any other Python hands over to that one, if it is installed.

python3 bootstrap.py app [--port N] [--no-browser]
python3 bootstrap.py demo
python3 bootstrap.py test [PYTEST ARGUMENTS]
"""

# This file keeps to what Python 2.7 can run, so that any Python gets as far as the refusal.
import glob
import os
import platform
import signal
import subprocess
import sys
import sysconfig

PYTHON = "3.14"  # CatBoost has no wheel for a newer one
ROOT = os.path.dirname(os.path.realpath(__file__))
VENV = os.path.join(ROOT, ".venv")
SCRIPTS = os.path.join(VENV, "Scripts" if os.name == "nt" else "bin")
PINS = os.path.join(ROOT, "constraints.txt")
SYSTEMS = (
    "64-bit Linux with glibc 2.28 or newer (x86 or ARM), Windows with a 64-bit x86 Python, "
    "or macOS 12 or newer with a Python for Apple silicon"
)


def script(name):
    return os.path.join(SCRIPTS, name)


def numbers(version):
    return tuple(int(part) for part in version.split(".")[:2] if part.isdigit())


def version_of(python):
    """Return the version of the Python that this command starts, or "" if it does not run."""
    ask = python + ["-c", "import platform; print(platform.python_version())"]
    try:
        with open(os.devnull, "w") as nowhere:
            return subprocess.check_output(ask, stderr=nowhere).decode().strip()
    except (OSError, subprocess.CalledProcessError):
        return ""


def right_python():
    """Return the command of an installed Python of the right version, or None."""
    for python in (["python" + PYTHON], ["py", "-" + PYTHON], [script("python")]):
        if numbers(version_of(python)) == numbers(PYTHON):
            return python
    return None


def check_python():
    """Exit unless every dependency has a wheel for this Python."""
    kind = platform.python_implementation()
    if sysconfig.get_config_var("Py_GIL_DISABLED"):
        kind = "free-threaded " + kind
    if kind != "CPython" or numbers(platform.python_version()) != numbers(PYTHON):
        sys.exit(
            "steelflow needs standard Python %s, the newest that CatBoost is built for, and this is %s %s. "
            "Nothing was installed.\nInstall that beside this one, and run bootstrap.py with it."
            % (PYTHON, kind, platform.python_version())
        )


def check_system():
    """Exit unless every dependency has a wheel for this system and processor."""
    system, machine = platform.system(), platform.machine()
    if system == "Linux":
        library, version = platform.libc_ver()
        supported = machine in ("x86_64", "aarch64") and library == "glibc" and numbers(version) >= (2, 28)
        system += " with glibc " + version if library == "glibc" else " without glibc"
    elif system == "Darwin":
        version = platform.mac_ver()[0]
        supported = machine == "arm64" and numbers(version) >= (12,)
        system = "macOS " + version
    else:
        machine = sysconfig.get_platform()  # the Python's own, since Windows on ARM also runs x86 programs
        supported = machine == "win-amd64"
    bits = 64 if sys.maxsize > 2**32 else 32
    if not supported or bits != 64:
        sys.exit(
            "steelflow needs %s: CatBoost or Numba is not built for the rest.\n"
            "This is a %d-bit Python for %s, on %s. Nothing was installed." % (SYSTEMS, bits, machine, system)
        )


def check_venv():
    """Exit if another Python made .venv. It may hold the user's own packages, so it is theirs to delete."""
    if not os.path.exists(os.path.join(VENV, "pyvenv.cfg")):
        return
    version = version_of([script("python")])
    if not version:
        sys.exit("The Python that made %s no longer runs. Delete that folder, and run this again." % VENV)
    if numbers(version) != numbers(platform.python_version()):
        sys.exit(
            "%s was made by Python %s, and this is %s. Delete that folder, and run this again."
            % (VENV, version, platform.python_version())
        )


def install(*requirements):
    command = [script("uv"), "pip", "install", "--quiet", "--python", VENV, "--compile-bytecode"]
    # uv would split a whole path at its spaces.
    subprocess.check_call(command + ["--constraints", os.path.basename(PINS)] + list(requirements), cwd=ROOT)


def set_up(for_tests):
    print("Setting up .venv. The first time takes a few minutes.")
    sys.stdout.flush()
    if not glob.glob(os.path.join(glob.escape(SCRIPTS), "uv*")):
        subprocess.check_call([sys.executable, "-m", "venv", VENV])
        pip = [script("python"), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        subprocess.check_call(pip + ["--constraint", PINS, "uv"])
    # The strict mode links the folders into one tree, which mypy and import-linter can read.
    project = ["--reinstall-package=steelflow", "--config-settings-package=steelflow:editable_mode=strict"]
    if for_tests:
        install("--editable", ".[cluster,server]", "--group", "dev", *project)
        install("--no-deps", "pycreep")  # the parts that the tests call do without its PyTorch
    else:
        install("--editable", ".", *project)
    # uv leaves that tree uncompiled, which costs every command seconds where Python writes no bytecode.
    subprocess.check_call([script("python"), "-m", "compileall", "-q", os.path.join(ROOT, "build")])


def hand_over(python):
    process = subprocess.Popen(python + [os.path.realpath(__file__)] + sys.argv[1:])
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the other's to answer
    return process.wait()


def main():
    other = numbers(platform.python_version()) != numbers(PYTHON) and right_python()
    if other:
        return hand_over(other)
    check_python()
    check_system()
    if sys.argv[1:2] not in (["app"], ["demo"], ["test"]):
        sys.exit(__doc__)
    check_venv()
    try:
        set_up(for_tests=sys.argv[1] == "test")
    except subprocess.CalledProcessError:
        sys.exit("Setting up .venv failed, for the reason above.")
    if sys.argv[1] == "test":
        return subprocess.call([script("pytest"), "--numprocesses=2"] + sys.argv[2:], cwd=ROOT)
    status = subprocess.call([script("steelflow")] + sys.argv[1:])
    print("\nTo have the steelflow command: " + ("" if os.name == "nt" else "source ") + script("activate"))
    return status


if __name__ == "__main__":
    sys.exit(main())
