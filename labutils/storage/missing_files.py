"""What to say when a path names nothing in the lake."""

from collections.abc import Sequence
from pathlib import PurePosixPath, PureWindowsPath

from labutils.errors import did_you_mean, listed
from labutils.storage.locations import LAB_URL, Location, looks_secret
from labutils.storage.my_files import MY_FILES, MyFiles

HOW_TO_ADD = f"To add a file of your own, press Upload in %browse, or put it in the folder {MY_FILES}."


def hint(missing: Location, containers: Sequence[str], paths: Sequence[str], my_files: MyFiles | None) -> str:
    """`paths` are those of the files in the container that was looked in."""
    if my_files and (advice := _whereabouts(missing.name, my_files)):
        return advice
    if missing.container in containers:
        there = _nearest(missing, paths)
    elif missing.container == MY_FILES and my_files:
        there = f"the folder {my_files.folder} has no files yet."
    else:
        there = f"its containers are {listed(containers)}." if containers else "upload a file first."
    return f"{there} {HOW_TO_ADD}" if my_files else there


def with_advice(
    usual_hint: str | None, text: str, my_files: MyFiles | None, as_url: bool = False
) -> str | None:
    """For text that is not even a path in the lake or a storage URL, such as C:\\Users\\me\\sales.csv."""
    if not my_files or "://" in text or looks_secret(text):
        return usual_hint
    advice = _whereabouts(PureWindowsPath(text).name, my_files, as_url)
    return advice or " ".join(filter(None, [usual_hint, HOW_TO_ADD]))


def advice_for(name: str, my_files: MyFiles | None) -> str | None:
    """For a name that was searched for in the whole lake."""
    return (_whereabouts(name, my_files) or HOW_TO_ADD) if my_files else None


def _whereabouts(name: str, my_files: MyFiles, as_url: bool = False) -> str | None:
    """Of a file of the user's that was looked for in the wrong place, or put in the wrong place."""

    def spelled(path: str) -> str:
        return f"'{LAB_URL}/{MY_FILES}/{path}'" if as_url else f"{MY_FILES}/{path}"

    for path, _ in my_files.files():
        if PurePosixPath(path).name == name:
            return f"did you mean {spelled(path)}?"
    if not my_files.is_beside(name):
        return None
    make = "" if my_files.folder.is_dir() else ", which you must first make"
    return (
        f"{name} is beside the notebooks, which is outside the lake. In JupyterLab's list of files, drag it "
        f"into the folder {MY_FILES}{make}. Then write {spelled(name)}."
    )


def _nearest(missing: Location, paths: Sequence[str]) -> str:
    folders = {parent.as_posix() for path in paths for parent in PurePosixPath(path).parents}
    if guess := did_you_mean(missing.path, [*paths, *sorted(folders)]):
        return f"{guess} Letter case counts."
    folder = next((f"{p}/" for p in PurePosixPath(missing.path).parents[:-1] if p.as_posix() in folders), "")
    inside = (path.removeprefix(folder).partition("/") for path in paths if path.startswith(folder))
    names = dict.fromkeys(name + slash for name, slash, _ in inside)
    return f"{missing.top / folder} holds {listed(names, most=8) or 'no files'}."
