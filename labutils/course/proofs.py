"""What must be true of a starting state and an exercise, so that a learner can trust a verdict.

Each proof yields the faults that it finds, with their places. The course must be the current one.
"""

from labutils.course import course_data, exercises, holdings, scratch, trials, workbook
from labutils.course.attempts import Answer
from labutils.course.checker import Status, Verdict, check
from labutils.course.datasets import SECOND_SEED, SHOWN_SEED
from labutils.course.exercises import BLANK, Exercise, exercises_of, file_of
from labutils.course.faults import first_fault
from labutils.course.findings import Advice, Faults, caught
from labutils.course.labs import Lab, lab_named
from labutils.course.notebook_files import in_cell
from labutils.course.starting_states import Copy
from labutils.course.thoughts import read_thought
from labutils.course.trials import Turn, as_answer
from labutils.errors import LabError, did_you_mean

_SEEDS = {SHOWN_SEED: "", SECOND_SEED: "with the second set of data, "}
_NOTHING: dict[str, Answer] = {
    "tsql": "PRINT 'done'",
    "usql": "DROP TABLE IF EXISTS Absent;",
    "pipeline": '{"name": "Idle", "properties": {"activities": []}}',
    "dataflow": "source(output(n as integer), store: 'sqlserver', query: 'SELECT 1 AS n') ~> Idle",
    "powerquery": "let Source = 1 in Source",
    "python": lambda ws: None,
}


def of_state(lab: Lab) -> Faults:
    """It can be built from both sets of data."""
    for seed, which in _SEEDS.items():
        try:
            with scratch.folder() as folder:
                lab.start(folder, seed, for_exercises=seed != SHOWN_SEED).close()
        except LabError as fault:
            yield LabError(
                f"{fault.message}\nThis was {which[:-2]}." if which else fault.message, hint=fault.hint
            )
            return
    for name in lab.settings.data:
        shown, generator, second = course_data.sources(lab.course, name)
        if not shown.is_dir() or generator.is_file() or not exercises_of(lab.name):
            continue
        one, other = (course_data.files(lab.course, name, seed) for seed in _SEEDS)
        if one == other:
            lack = "the same files in both sets" if second.is_dir() else "no second set"
            message = f"{name} has {lack}, so an answer that only types in the right rows passes."
            hint = f"put files with other values in data/{second.name}/."
            yield Advice.of(lab.course.file.fault(("labs", lab.name, "data"), message, hint))


def of_exercise(exercise: Exercise) -> Faults:
    if fault := next(caught(of_solution(exercise)), None):
        yield fault  # the other proofs need a solution that works
        return
    for proof in (of_starter, of_doing_nothing, of_what_may_be_cleared, of_wrong_answers):
        yield from caught(proof(exercise))


def of_solution(exercise: Exercise) -> Faults:
    if exercise.language == "think":
        if not read_thought(exercise.solution).choice:
            yield file_of(exercise).fault(["solution"], "write it as `Choice: A`, and then `Because: ...`.")
        return
    for seed, which in _SEEDS.items():
        for number, turn in enumerate(trials.stored_turns(exercise, exercise.solution, seed)):
            if difference := first_fault(turn, turn):
                yield _of_turn(exercise, number, turn, which, difference.summary)


def of_starter(exercise: Exercise) -> Faults:
    lab = lab_named(exercise.lab)
    for at, cell in enumerate(workbook.cells_of(lab)):
        if workbook.exercise_name_in(cell) != exercise.name or not workbook.is_in_language(cell, exercise):
            continue
        lines = cell.source.strip().splitlines()
        starter = "\n".join(lines[:-1] if exercise.language == "python" else lines[1:])
        try:
            status = check(exercise, as_answer(exercise, starter)).status
        except exercises.BrokenExercise:
            # A Python starter may need earlier cells, and the lab's own run tries it with them.
            status = Status.NOT_ATTEMPTED if BLANK in starter else Status.NOT_YET
        hint = f"put {BLANK} where the learner must write."
        if status is Status.PASSED:
            yield in_cell(
                LabError(f"the starter of {exercise.name} already passes.", hint=hint), lab.notebook, at
            )
        elif status is not Status.NOT_ATTEMPTED:
            fault = LabError(f"to run the starter of {exercise.name} counts as an attempt.", hint=hint)
            yield Advice.of(in_cell(fault, lab.notebook, at))


def of_doing_nothing(exercise: Exercise) -> Faults:
    if exercise.language != "think" and check(exercise, _NOTHING[exercise.language]).status is Status.PASSED:
        hint = "add a [[probe]] that looks at what the solution changes."
        yield file_of(exercise).fault(["probe"], "an answer that does nothing passes.", hint)


def of_what_may_be_cleared(exercise: Exercise) -> Faults:
    if not exercise.may_clear:
        return
    copy = Copy(exercise, SHOWN_SEED)
    with copy.open() as ws:
        held = holdings.of(ws)
    for name in exercise.may_clear:
        if not any(item.is_among([name]) for item in held):
            hint = did_you_mean(name, (item.name for item in held))
            yield file_of(exercise).fault(["may_clear"], f"there is no table or lake folder {name}.", hint)


def of_wrong_answers(exercise: Exercise) -> Faults:
    for at, wrong in enumerate(exercise.wrong_answers):
        verdict = check(exercise, as_answer(exercise, wrong.answer))
        if (verdict.status, verdict.feedback) != (Status.NOT_YET, wrong.feedback):
            yield file_of(exercise).fault(("wrong", at, "answer"), _instead(verdict))


def _instead(verdict: Verdict) -> str:
    if verdict.status is Status.PASSED:
        return "this wrong answer passes. Do the data and the probes tell it from the solution?"
    told = (verdict.summary, verdict.error, verdict.feedback)
    return "\n".join(
        ["this wrong answer does not get its own feedback, but this:", *map(str, filter(None, told))]
    )


def _of_turn(exercise: Exercise, number: int, turn: Turn, which: str, summary: str) -> LabError:
    file = file_of(exercise)
    lead = which + (f'on the run "{turn.rerun.when}", ' if number else "")

    def led(error: LabError, what: str) -> LabError:
        return LabError(f"{lead}{what} fails: {error.message}", error.number, error.hint, error.line)

    if turn.attempt.error and not turn.readings:
        return file.fault_in_code(["solution"], led(turn.attempt.error, "the solution"))
    if turn.rerun.fails and not turn.attempt.error:
        return file.fault(("rerun", number - 1, "fails"), f"{lead}the solution does not end in an error.")
    for at, reading in enumerate(turn.readings):
        keys = ("probe", at, "before" if reading.is_unprepared else "sql")
        if reading.error and (reading.is_unprepared or reading.error.number != reading.probe.fails_with):
            return file.fault_in_code(keys, led(reading.error, "this probe"))
        if reading.probe.fails_with and not reading.error:
            return file.fault(("probe", at, "fails_with"), f"{lead}this probe gives no error.")
    return file.fault(["solution"], f"{lead}the solution does not pass: {summary}")
