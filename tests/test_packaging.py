import json
import os
import runpy
import shutil
import site
import subprocess
import sys
import sysconfig
import tarfile
import tomllib
import venv
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from zipfile import ZipFile

import pytest
import websocket
from hatchling.builders.sdist import SdistBuilder
from hatchling.builders.wheel import WheelBuilder
from jupyter_client.session import Session
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from labutils.course.exercises import all_exercises, exercise_named
from labutils.course.labs import all_labs

ROOT = Path(__file__).parent.parent
STRAYS = [
    ".venv/stray.py",
    "my-labs/stray.ipynb",
    "stray.csv",
    "data/.ipynb_checkpoints/stray.csv",
    "jupyter/.ipynb_checkpoints/stray.json",
    "labutils/__pycache__/stray.pyc",
    "notebooks/.ipynb_checkpoints/00_stray-checkpoint.ipynb",
    "notebooks/00_stray-Copy1.ipynb",
    "notebooks/my-factory/stray.json",
    "notebooks/stray.ipynb",
]


def test_requirements_pin_everything_that_the_project_declares():
    lines = (ROOT / "requirements.txt").read_text(encoding="utf-8").splitlines()
    pins = [Requirement(line) for line in lines if not line.startswith("#")]
    versions = {canonicalize_name(pin.name): str(pin.specifier) for pin in pins}
    assert all(version.startswith("==") for version in versions.values())
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    peers = project["optional-dependencies"].pop("peers")
    assert not {Requirement(line).name for line in peers} & set(versions)
    [spark] = map(Requirement, project["optional-dependencies"].pop("spark"))
    lines = (ROOT / "requirements-spark.txt").read_text(encoding="utf-8").splitlines()
    added = {pin.name: str(pin.specifier) for pin in (Requirement(line) for line in lines[1:])}
    assert added[spark.name].removeprefix("==") in spark.specifier
    assert all(version.startswith("==") and name not in versions for name, version in added.items())
    extras = [line for extra in project["optional-dependencies"].values() for line in extra]
    for needed in map(Requirement, project["dependencies"] + extras):
        own = (pin for pin in pins if canonicalize_name(pin.name) == canonicalize_name(needed.name))
        assert any(str(pin.specifier).removeprefix("==") in needed.specifier for pin in own), needed


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A copy of the working tree, so that it matters neither what is committed nor whether Git is used."""
    copy = tmp_path_factory.mktemp("packaging") / "the project"
    for folder in ("data", "jupyter", "labutils", "notebooks"):
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    for file in ("LICENSE", "README.md", "lab.py", "pyproject.toml", "requirements.txt"):
        shutil.copy(ROOT / file, copy)
    for stray in STRAYS:
        (copy / stray).parent.mkdir(exist_ok=True)
        (copy / stray).touch()
    return copy


def build(builder, source, folder):
    [built] = builder(str(source)).build(directory=str(folder), versions=["standard"])
    return built


@pytest.fixture(scope="module")
def wheel(project):
    return build(WheelBuilder, project, project.parent)


@pytest.fixture(scope="module")
def git_url(project):
    if not shutil.which("git"):
        pytest.skip("Git is not installed")
    repository = shutil.copytree(project, project.with_name("a repository"))
    # Inside a Git hook, the GIT_ variables would point these commands at the real repository.
    unconfigured = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    unconfigured |= {"GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull}
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for step in (["init", "--quiet"], ["add", "."], ["commit", "--quiet", "--message=All"]):
        subprocess.run([*git, *step], cwd=repository, env=unconfigured, check=True)
    return f"git+{repository.as_uri()}"


def contents(wheel):
    with ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_the_wheel_has_the_whole_workbook_and_no_stray_file(wheel):
    shipped = contents(wheel)
    data = [path for path in (ROOT / "data").rglob("[!.]*") if path.is_file()]
    for file in [*data, *(lab.notebook for lab in all_labs()), *(ROOT / "notebooks").glob("*.toml")]:
        assert f"labutils/_shipped/{file.relative_to(ROOT).as_posix()}" in shipped
    assert sum("/notebooks/exercises/" in name for name in shipped) == len(all_exercises())
    assert [name for name in shipped if "stray" in name] == []


def test_the_sdist_builds_the_same_wheel(project, wheel, tmp_path):
    with tarfile.open(build(SdistBuilder, project, tmp_path)) as sdist:
        assert [name for name in sdist.getnames() if "stray" in name] == []
        sdist.extractall(tmp_path / "unpacked", filter="data")
    [source] = (tmp_path / "unpacked").iterdir()
    assert contents(build(WheelBuilder, source, tmp_path)) == contents(wheel)


def test_lab_py_reinstalls_for_a_changed_extension_but_not_for_changed_code(project, tmp_path):
    for file in ("lab.py", "pyproject.toml", "requirements.txt"):
        shutil.copy(project / file, tmp_path)
    extension = shutil.copytree(project / "jupyter", tmp_path / "jupyter") / "labutils-tsql/package.json"
    fingerprint = runpy.run_path(str(tmp_path / "lab.py"))["fingerprint"]
    before = fingerprint()
    (tmp_path / "labutils").mkdir()
    (tmp_path / "labutils/new.py").touch()
    assert fingerprint() == before
    extension.write_bytes(b"{}")
    assert fingerprint() != before


def install(source, folder):
    """Into a new environment, which borrows this one's libraries. Gives the `labutils` command."""
    if not find_spec("pip"):
        pytest.skip("this environment has no pip")
    venv.create(folder, symlinks=os.name != "nt")
    paths = sysconfig.get_paths("venv", {"base": str(folder), "platbase": str(folder)})
    Path(paths["purelib"], "borrowed.pth").write_bytes(b"\n".join(map(os.fsencode, site.getsitepackages())))
    pip = [shutil.which("python", path=paths["scripts"]), "-m", "pip", "--isolated", "install", "--quiet"]
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check"]
    subprocess.run(
        [*pip, *offline, "--ignore-installed", "--no-compile", "--no-cache-dir", source], check=True
    )
    return shutil.which("labutils", path=paths["scripts"])


def run_in_a_kernel(server, cells):
    """Everything that the cells show. None of them may fail."""
    kernel = json.loads(server.fetch("/api/kernels", b"{}"))["id"]
    address = f"ws{server.origin.removeprefix('http')}/api/kernels/{kernel}/channels?token={server.token}"
    shown = []
    with closing(websocket.create_connection(address, timeout=180, http_no_proxy=["127.0.0.1"])) as channel:
        for cell in cells:
            request = Session().msg("execute_request", {"code": cell, "silent": False})
            channel.send(json.dumps({**request, "channel": "shell"}, default=str))
            for message in map(json.loads, channel):
                content = message["content"]
                assert message["msg_type"] != "error", (cell, content)
                shown.append(content.get("text") or content.get("data", {}).get("text/plain", ""))
                is_ours = message["parent_header"].get("msg_id") == request["msg_id"]
                if is_ours and content.get("execution_state") == "idle":
                    break
    return "".join(shown)


@pytest.mark.parametrize("route", ["wheel", "git_url"])
@pytest.mark.thorough
def test_an_install_serves_the_workbook_and_runs_a_lab(
    route, request, project, serving, awkward_folder, ascii_locale
):
    # Not below the brackets: JupyterLab takes its own folder for a glob pattern.
    command = install(request.getfixturevalue(route), awkward_folder.with_name("environment"))
    environment = {
        **(ascii_locale if route == "wheel" else os.environ),
        "LABUTILS_HOME": str(awkward_folder / "home"),  # or it would serve the labs that were started last
        "JUPYTER_DATA_DIR": str(awkward_folder / "jupyter"),
        "JUPYTERLAB_DIR": str(Path(sys.prefix, "share/jupyter/lab")),
    }
    with serving([command], awkward_folder, environment) as server:
        listed = {entry["name"] for entry in json.loads(server.fetch("/api/contents"))["content"]}
        assert listed >= {lab.notebook.name for lab in all_labs()}

        page = server.fetch("/lab").decode()
        extensions = list((project / "jupyter").glob("[!.]*"))
        assert extensions
        for folder in extensions:
            script = json.loads((folder / "package.json").read_bytes())["jupyterlab"]["_build"]["load"]
            assert f'"{folder.name}"' in page
            assert server.fetch(f"/lab/extensions/{folder.name}/{script}") == (folder / script).read_bytes()

        lab = json.loads(server.fetch(f"/api/contents/{all_labs()[0].notebook.name}"))["content"]
        cells = [cell["source"] for cell in lab["cells"] if cell["cell_type"] == "code"]
        answer = f"%%tsql --exercise latest_failures\n{exercise_named('latest_failures').solution}"
        is_installed = "import labutils, sys; assert labutils.__file__.startswith(sys.prefix)"
        assert "Passed." in run_in_a_kernel(server, [is_installed, *cells, answer])
