"""Set the workbook up and run it. Needs only Python 3.11 or newer.

python lab.py             open the labs in JupyterLab
python lab.py test        run the tests and every notebook
python lab.py add spark   install Spark, for lab 17 (about 500 MB; it needs Java 17)
python lab.py --help      list the other commands
"""

import hashlib
import os
import signal
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
STAMP = VENV / "installed.sha256"
PIP = [str(PYTHON), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]


def fingerprint() -> bytes:
    """Of all that an install reads or copies. The code and the labs are used where they are."""
    files = [ROOT / "requirements.txt", ROOT / "pyproject.toml", *sorted((ROOT / "jupyter").rglob("*"))]
    contents = [bytes(file) + file.read_bytes() for file in files if file.is_file()]
    return hashlib.sha256(b"".join(contents)).hexdigest().encode()


def install() -> None:
    """Bring .venv up to date, unless it was made here from these very files."""
    wanted = fingerprint()
    if PYTHON.exists() and STAMP.exists() and STAMP.read_bytes() == wanted:
        return
    print("Installing the workbook into .venv. This needs the network, once.", file=sys.stderr)
    for step in (
        [sys.executable, "-m", "venv", str(VENV)],
        [*PIP, "--requirement", str(ROOT / "requirements.txt")],
        [*PIP, "--no-deps", "--editable", str(ROOT)],
    ):
        if subprocess.call(step, stdout=sys.stderr) != 0:
            sys.exit("The installation failed for the reason above. Fix that and run this again.")
    STAMP.write_bytes(wanted)


def hand_over(arguments: list[str]) -> int:
    command = [str(PYTHON), *arguments]
    if os.name != "nt":
        os.execv(PYTHON, command)
    # Windows has no real exec. Ctrl+C is for the child, which knows how to stop cleanly.
    child = subprocess.Popen(command)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    return child.wait()


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 - this file is what an older Python runs first
        sys.exit(f"The workbook needs Python 3.11 or newer, and this is {sys.version.split()[0]}.")
    install()
    if arguments == ["add", "spark"]:
        print("Installing Spark into .venv, unless it is there.", file=sys.stderr)
        pins = ["--constraint", str(ROOT / "requirements.txt")]
        return subprocess.call([*PIP, *pins, "--requirement", str(ROOT / "requirements-spark.txt")])
    if arguments[:1] == ["test"]:
        os.chdir(ROOT)
        workers = (os.cpu_count() or 1) + 1  # the extra one works while another waits for a kernel
        return hand_over(["-m", "pytest", f"--numprocesses={workers}", "--maxprocesses=4", *arguments[1:]])
    os.environ["LABUTILS_CLONE"] = str(ROOT)  # one of the places to look for the learner's labs
    # -P: import nothing from the current folder, which may be one that a learner handed in.
    return hand_over(["-P", "-m", "labutils", *arguments])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
