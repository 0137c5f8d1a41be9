import ast
import importlib.util
import platform
import sys
import sysconfig
import tomllib
import venv
from pathlib import Path

import pytest
from packaging.specifiers import SpecifierSet

ROOT = Path(__file__).parents[1]


class Installing(Exception):
    pass


@pytest.fixture
def bootstrap(monkeypatch, tmp_path):
    """A copy of the script in an empty folder, which raises Installing where it would begin to install."""

    def set_up(for_tests):
        raise Installing

    def hand_over(python):
        sys.exit(f"handed over to {module.version_of(python)}")

    (tmp_path / "bootstrap.py").write_bytes((ROOT / "bootstrap.py").read_bytes())
    spec = importlib.util.spec_from_file_location("bootstrap", tmp_path / "bootstrap.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.set_up, module.hand_over = set_up, hand_over
    monkeypatch.setattr(sys, "argv", ["bootstrap.py", "demo"])
    return module


def refusal(bootstrap):
    with pytest.raises((SystemExit, Installing)) as stopped:
        bootstrap.main()
    return str(stopped.value)


@pytest.mark.parametrize("minor", range(9, 17))
def test_it_takes_the_pythons_that_the_package_does(bootstrap, monkeypatch, minor, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))  # which holds no other Python
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["requires-python"]
    version = f"3.{minor}.1"
    monkeypatch.setattr(platform, "python_version", lambda: version)
    if version in SpecifierSet(declared):
        assert not refusal(bootstrap)
    else:
        assert f"this is CPython {version}" in refusal(bootstrap)


def test_another_python_hands_over_to_the_right_one(bootstrap, monkeypatch):
    right = platform.python_version()
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent))
    monkeypatch.setattr(platform, "python_version", lambda: "3.15.1")
    assert refusal(bootstrap) == f"handed over to {right}"


def test_the_version_file_names_the_python_that_it_takes(bootstrap):
    assert (ROOT / ".python-version").read_text("ascii").strip() == bootstrap.PYTHON


def test_other_kinds_of_python_are_refused(bootstrap, monkeypatch):
    monkeypatch.setattr(platform, "python_implementation", lambda: "PyPy")
    assert "this is PyPy" in refusal(bootstrap)
    monkeypatch.setattr(platform, "python_implementation", lambda: "CPython")
    monkeypatch.setattr(sysconfig, "get_config_var", {"Py_GIL_DISABLED": 1}.get)
    assert "this is free-threaded CPython" in refusal(bootstrap)


@pytest.mark.parametrize(
    ("system", "machine", "detail", "named"),
    [
        ("Linux", "x86_64", "2.28", None),
        ("Linux", "aarch64", "2.41", None),
        ("Linux", "x86_64", "2.17", "with glibc 2.17"),
        ("Linux", "x86_64", "", "without glibc"),
        ("Linux", "armv7l", "2.36", "for armv7l"),
        ("Darwin", "arm64", "26.1", None),
        ("Darwin", "arm64", "11.7.1", "on macOS 11.7.1"),
        ("Darwin", "x86_64", "14.2", "for x86_64"),
        ("Windows", "AMD64", "win-amd64", None),
        ("Windows", "ARM64", "win-amd64", None),
        ("Windows", "ARM64", "win-arm64", "for win-arm64"),
        ("Windows", "AMD64", "win32", "for win32"),
        ("FreeBSD", "amd64", "freebsd-14-amd64", "on FreeBSD"),
    ],
)
def test_systems_without_wheels_are_refused(bootstrap, monkeypatch, system, machine, detail, named):
    monkeypatch.setattr(platform, "system", lambda: system)
    monkeypatch.setattr(platform, "machine", lambda: machine)
    monkeypatch.setattr(platform, "libc_ver", lambda: ("glibc" if detail else "", detail))
    monkeypatch.setattr(platform, "mac_ver", lambda: (detail, (), machine))
    monkeypatch.setattr(sysconfig, "get_platform", lambda: detail)
    assert named in refusal(bootstrap) if named else not refusal(bootstrap)


def test_a_venv_of_another_python_is_refused_and_kept(bootstrap, monkeypatch, tmp_path):
    venv.create(tmp_path / ".venv", symlinks=sys.platform != "win32")
    assert not refusal(bootstrap)
    with monkeypatch.context() as patch:
        patch.setattr(bootstrap, "version_of", lambda python: "3.11.7")
        assert "was made by Python 3.11.7" in refusal(bootstrap)
    for python in Path(bootstrap.SCRIPTS).glob("python*"):
        python.unlink()
    assert "no longer runs" in refusal(bootstrap)
    assert (tmp_path / ".venv" / "pyvenv.cfg").exists()


def test_old_pythons_can_parse_it():
    tree = ast.parse((ROOT / "bootstrap.py").read_bytes().decode("ascii"), feature_version=(3, 7))
    for node in ast.walk(tree):
        assert not isinstance(node, ast.JoinedStr | ast.AnnAssign)
        assert not getattr(node, "annotation", None) and not getattr(node, "returns", None)
        assert not any(isinstance(item, ast.Starred) for item in getattr(node, "elts", ()))
