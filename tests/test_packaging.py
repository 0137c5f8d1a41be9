import ast
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions, requires, version
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
FOLDERS = {"src/steelflow": "steelflow"} | {
    name: f"steelflow/{name}" for name in ("api", "app", "cli", "data", "flows", "tasks", "tracking")
}
HEAVY = {"mlflow", "prefect", "numba", "catboost", "ngboost", "optuna", "matplotlib"}
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
REQUIRED = PYPROJECT["project"]["dependencies"]
EXTRAS = [line for extra in PYPROJECT["project"]["optional-dependencies"].values() for line in extra]


def names(requirements):
    return {canonicalize_name(Requirement(line).name) for line in requirements}


def imports(folders):
    """Yield each file with the dotted name of each thing that it imports from another library."""
    for path in (path for folder in folders for path in (ROOT / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import) or (isinstance(node, ast.ImportFrom) and not node.level):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for name in (prefix + alias.name for alias in node.names):
                    if name.split(".")[0] not in {*sys.stdlib_module_names, "steelflow"}:
                        yield path.relative_to(ROOT).as_posix(), name


@pytest.mark.parametrize(
    ("folders", "declared"),
    [(FOLDERS, REQUIRED + EXTRAS), (["tests"], REQUIRED + EXTRAS + PYPROJECT["dependency-groups"]["dev"])],
    ids=["source", "tests"],
)
def test_every_direct_import_is_declared(folders, declared):
    allowed = {
        module for module, owners in packages_distributions().items() if names(owners) & names(declared)
    }
    if "tests" in folders:
        allowed |= {path.stem for path in (ROOT / "tests").rglob("*")}
    assert not {(path, name) for path, name in imports(folders) if name.split(".")[0] not in allowed}


def test_the_science_imports_nothing_private():
    private = {"core", "cpython", "unsafe"}
    assert not {
        (path, name)
        for path, name in imports(["src/steelflow"])
        if any(part.startswith("_") or part in private for part in name.split("."))
    }


def test_every_dependency_is_pinned():
    assert names(REQUIRED + EXTRAS) <= names((ROOT / "constraints.txt").read_text("utf-8").splitlines())


def test_a_logged_model_pins_every_library_that_steelflow_needs():
    from steelflow.tracking.logged_models import requirements

    needed = [needs.name for needs in map(Requirement, requires("steelflow")) if not needs.marker]
    assert {"mlflow", "numba", "pyarrow"} <= set(needed)
    assert [line for line in requirements() if "==" in line] == [
        f"{name}=={version(name)}" for name in needed
    ]


def test_the_wheel_holds_every_source_file(tmp_path):
    source = tmp_path / "source"
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    expected = {
        f"{package}/{path.relative_to(source / folder).as_posix()}"
        for folder, package in FOLDERS.items()
        for path in (source / folder).rglob("*")
        if path.is_file()
    }
    build = f"from setuptools.build_meta import build_wheel; build_wheel({str(tmp_path)!r})"
    subprocess.run([sys.executable, "-P", "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected


def test_the_pins_hold_no_address():
    assert "://" not in (ROOT / "constraints.txt").read_text()


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["compare", "--help"], HEAVY | {"numpy", "pandas", "pydantic"}),
        (["predict", "equations", "--set", "C=0.4"], HEAVY),
        (["predict", "simulated-ms", "example.csv"], HEAVY),
    ],
)
def test_quick_commands_leave_heavy_libraries_alone(arguments, unwanted, trained, spawn, tmp_path):
    from steelflow.api import load_model

    inputs = load_model("simulated-ms").predictor.schema.inputs
    (tmp_path / "example.csv").write_text(
        f"{','.join(c.header for c in inputs)}\n{','.join(str(c.low) for c in inputs)}\n"
    )
    code = f"import sys, steelflow.cli as cli; assert cli.main({arguments}) == 0; print(*sys.modules)"
    process = spawn("python", "-c", code)
    output = process.communicate()[0]
    assert process.returncode == 0, output
    assert not unwanted & set(output.split("\n")[-2].split())
