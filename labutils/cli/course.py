"""`labutils course`, for an instructor who writes a course of their own."""

import re
import shutil
import unicodedata
from argparse import Namespace
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from textwrap import indent

from labutils.cli.arguments import Commands
from labutils.course import (
    course_files,
    courses,
    layout_proofs,
    no_answers,
    pack_contents,
    packs,
    proofs,
    secrecy,
    shipped,
)
from labutils.course.exercises import all_exercises
from labutils.course.findings import Advice, caught
from labutils.course.labs import all_labs, lab_named
from labutils.errors import LabError, counted

_TEMPLATES = ("example", "assessment")
_COURSE = "its folder, or the name of a course that comes with the workbook"


def add_to(commands: Commands) -> None:
    course = commands.add_parser("course", help="write, check and pack a course of your own")
    actions = course.add_subparsers(required=True, metavar="action")

    new = actions.add_parser("new", help="write a small working course, to change into yours")
    new.add_argument("folder", type=Path, metavar="DIR", help="a new or empty folder")
    new.add_argument(
        "--from", dest="template", choices=_TEMPLATES, default="example", help="the course to copy (example)"
    )
    new.set_defaults(run=_new)

    check = actions.add_parser("check", help="prove its labs and exercises, and store their outputs")
    check.add_argument("course", metavar="DIR", help=_COURSE)
    check.add_argument("labs", nargs="*", metavar="LAB", help="a name or a number (all of them)")
    check.set_defaults(run=_check)

    pack = actions.add_parser("pack", help="write one zip file, for learners to start")
    pack.add_argument("course", metavar="DIR", help=_COURSE)
    pack.add_argument("-o", "--output", type=Path, metavar="FILE", help="the zip file (the course's name)")
    pack.add_argument("--no-answers", action="store_true", help="leave out all that gives an answer away")
    pack.set_defaults(run=_pack)


def _new(options: Namespace) -> None:
    folder, template = options.folder, shipped.folder("notebooks") / options.template
    if folder.exists() and (
        folder.is_file() or not all(course_files.is_stray(p.name) for p in folder.iterdir())
    ):
        raise LabError(f"{folder} is not empty.", hint="name a new folder.")
    for name in course_files.below(template):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(template / name, folder / name)
    plain = unicodedata.normalize("NFKD", folder.resolve().name).encode("ascii", "ignore").decode()
    name = "-".join(re.findall(r"[a-z0-9]+", plain.lower())) or "course"
    manifest = folder / courses.FILE_NAME
    manifest.write_bytes(
        manifest.read_bytes().replace(f'"{template.name}"'.encode(), f'"{name}"'.encode(), 1)
    )
    print(f'Wrote the course {name} to {folder}. Edit it with `jupyter lab "{folder}"`.')
    print(f'Then run `labutils course check "{folder}"`.')


def _check(options: Namespace) -> None:
    from labutils.course import course_check  # slow to import, and no other command needs it

    with courses.using(courses.find(options.course).folder) as course:
        if not course.manifest.answers:
            hint = "check the one that has them. If this is it, take `answers = false` out of course.toml."
            raise LabError("this course was packed without its answers.", hint=hint)
        labs = [lab_named(name) for name in options.labs] or all_labs()
        faults = _told(layout_proofs.of_files(course))
        for lab in labs:
            print(lab.name, flush=True)
            faults += _told(course_check.faults_of(lab))
        if faults:
            raise LabError(f"{course.manifest.title} has {counted(faults, 'fault')}.")
        exercises = [each for each in all_exercises() if each.lab in {lab.name for lab in labs}]
    size = f"{counted(len(labs), 'lab')} and {counted(len(exercises), 'exercise')}"
    print(f"No faults in {size}. The outputs are stored.")


def _pack(options: Namespace) -> None:
    with courses.using(courses.find(options.course).folder) as course:
        bare = options.no_answers or not course.manifest.answers
        file = options.output or Path(f"{course.manifest.name}{'-no-answers' if bare else ''}.zip")
        if file.suffix.lower() != ".zip" or file.is_dir():
            raise LabError(f"{file} is not a name for a zip file.", hint="give one such as week-1.zip.")
        found = [layout_proofs.of_files(course), *map(layout_proofs.of_notebook, all_labs())]
        if bare:
            found += [secrecy.faults(course), *map(proofs.of_starter, all_exercises())]
        _require_none(chain.from_iterable(map(caught, found)))
        contents = no_answers.contents(course) if bare else pack_contents.with_answers(course)
        _require_none(packs.faults(contents))
        packs.write(contents, file)
        size = f"{counted(len(all_labs()), 'lab')} and {counted(len(all_exercises()), 'exercise')}"
    print(f"Wrote {file}: {size}, {'without' if bare else 'with'} the answers.")
    print(f'Learners open it with `labutils start --course "{file.name}"`.')
    if bare and course.folder.resolve() in map(Path.resolve, courses.shipped_by_name().values()):
        print("Every learner can still read the answers, since this course comes with the workbook.")
        print("For a real exam, run `labutils course new DIR --from assessment`, and change the tasks.")


def _require_none(found: Iterable[LabError]) -> None:
    if faults := _told(found):
        raise LabError(f"Nothing was packed, because of {counted(faults, 'fault')}.")


def _told(found: Iterable[LabError]) -> int:
    """Print each as it is found. Returns how many are more than advice."""
    faults = 0
    for each in found:
        faults += not isinstance(each, Advice)
        text = indent(str(each), " " * 10).lstrip()
        print(f"  {'Advice:' if isinstance(each, Advice) else 'Fault:':8}{text}", flush=True)
    return faults
