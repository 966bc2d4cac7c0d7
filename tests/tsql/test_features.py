"""Each platform refuses the features that its rules name, and no others."""

import tomllib
from pathlib import Path

import pytest

from labutils import LabError, Workspace, check_script
from labutils.storage.platforms import PLATFORMS, Feature, NotOnPlatformError
from labutils.workspace import FIRST_DATABASE

EXAMPLES = tomllib.loads(Path(__file__).with_name("feature_examples.toml").read_text("utf-8"))
ONLY_FROM_PYTHON = {"PAUSE", "COPY_AS_READER", "COPY_HUGE_VALUES"}
ONLY_AS_IT_RUNS = {"DEEP_CALLS"}
TABLE = "CREATE TABLE t (a INT NOT NULL)"


@pytest.fixture(scope="module")
def failure_of(tmp_path_factory):
    """Runs a script in a new session. A platform's workspace is used again until a script changes it."""
    unchanged = {}

    def opened(platform):
        ws = Workspace(tmp_path_factory.mktemp(platform.name), platform.name)
        if platform.has(Feature.TABLES):
            ws.sql(TABLE)
        return ws

    def failure_of(platform, script):
        ws = unchanged.pop(platform.name, None) or opened(platform)
        before, failure = ws.store.folder.committed.latest, None
        with ws.session.another(FIRST_DATABASE) as session:
            try:
                session.sql(script)
            except LabError as error:
                failure = error
        if ws.store.folder.committed.latest is before and not ws.lake.files():
            unchanged[platform.name] = ws
        else:
            ws.close()
        return failure

    yield failure_of
    for ws in unchanged.values():
        ws.close()


def test_every_feature_has_an_example_and_a_rule():
    assert all(rule.page.path and rule.page.date for p in PLATFORMS.values() for rule in p.rules.values())
    assert sorted(EXAMPLES) == sorted(set(Feature.__members__) - ONLY_FROM_PYTHON)
    assert [feature for feature in Feature if all(p.has(feature) for p in PLATFORMS.values())] == []


def is_refusal_of(feature, error):
    return isinstance(error, NotOnPlatformError) and error.feature is feature


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_feature_is_refused_just_where_it_is_lacking(failure_of, name):
    feature, refused_for_it = Feature[name], []
    for platform in PLATFORMS.values():
        error = failure_of(platform, EXAMPLES[name])
        if is_refusal_of(feature, error):
            refused_for_it.append(platform)
        # A platform that lacks the feature may lack the whole statement too, and say that first.
        assert error or platform.has(feature), platform.name
    assert refused_for_it
    assert not any(platform.has(feature) for platform in refused_for_it)


@pytest.mark.thorough
@pytest.mark.parametrize("name", [name for name in EXAMPLES if name not in ONLY_AS_IT_RUNS])
def test_a_check_finds_each_refusal_that_a_run_meets(failure_of, name):
    feature = Feature[name]
    lacking = (platform for platform in PLATFORMS.values() if not platform.has(feature))
    for platform in (each for each in lacking if is_refusal_of(feature, failure_of(each, EXAMPLES[name]))):
        setup = f"{TABLE}\nGO\n" if platform.has(Feature.TABLES) else ""
        found = check_script(setup + EXAMPLES[name], platform.name).refusals
        assert feature in [getattr(refusal, "feature", None) for refusal in found], platform.name
