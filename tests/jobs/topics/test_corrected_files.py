"""What becomes of the files that the report's page saves. None of this needs Spark."""

import shlex
from types import SimpleNamespace

import pytest

from gicf_core.errors import InputError
from gicf_jobs.base.outputs import Output
from gicf_jobs.base.storage import Location
from gicf_jobs.config import Settings, load_settings
from gicf_jobs.inference.groups import Groups
from gicf_jobs.report.correcting import commands_to_repeat
from gicf_jobs.topics.editable_files import content_identity
from gicf_jobs.topics.erasing import forget_in_topics
from gicf_jobs.topics.request import TopicsRequest
from gicf_jobs.topics.to_label import fair_sample
from gicf_jobs.topics.topics_file import CORRECTED_MARK
from gicf_jobs.topics.workbook import with_group_names

FOUND = "topics:\n- id: fees\n  name: fees\n  examples: [They charged me., Too dear.]\n"


def record(folder, text, edited=False, corrected_from=None):
    (folder / "topics.yaml").write_text(text)
    summary = {"edited": edited, "written": content_identity(text.encode()), "corrected_from": corrected_from}
    Output(Location.parse(folder), "topics", {}, summary, []).write()


def run_with(folder, file, added=""):
    """Leave the topics file and the record that a run does, which may add a topic."""
    start = TopicsRequest(Location.parse(folder), str(file)).read(Settings())
    text = start.given.text + added
    record(folder, text, start.is_edited, start.correction_to_record(content_identity(text.encode())))


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "topics").mkdir()
    record(tmp_path / "topics", FOUND)
    return tmp_path / "topics"


@pytest.fixture
def save(tmp_path):
    """Save a renaming from a page that shows the found topics."""

    def saved(name):
        file = tmp_path / f"{name}.yaml"
        mark = CORRECTED_MARK + content_identity(FOUND.encode())
        file.write_text(f"{mark}\n{FOUND.replace('name: fees', f'name: {name}')}")
        return file

    return saved


def test_a_page_that_was_left_open_may_save_again(folder, save):
    for file in (save("charges"), folder / "topics.yaml", save("prices")):
        run_with(folder, file)
    assert "name: prices" in (folder / "topics.yaml").read_text()


@pytest.mark.parametrize(("edit", "added"), [("# Ask Sam\n", ""), ("", "- name: cards\n")])
def test_an_old_saved_file_never_replaces_what_a_later_run_took_in(folder, save, edit, added):
    own = folder / "topics.yaml"
    run_with(folder, save("charges"))
    own.write_text(own.read_text() + edit)
    run_with(folder, own, added)
    for name in ("charges", "prices"):
        with pytest.raises(InputError, match="was edited or changed after the report"):
            run_with(folder, save(name))


@pytest.mark.parametrize("was_run", [False, True])
def test_an_old_saved_file_never_brings_erased_quotes_back(folder, save, was_run):
    if was_run:
        run_with(folder, save("charges"))
    forget_in_topics(Location.parse(folder), ["1"], ["They charged me."])
    with pytest.raises(InputError, match="was edited or changed after the report"):
        run_with(folder, save("charges"))


@pytest.mark.parametrize(
    ("labelled", "all_reviews", "is_kept"),
    [({"7"}, 1_100, True), ({"elsewhere"}, 1_100, False), ({"7"}, 2_100, False)],
)
def test_a_sample_is_kept_from_its_first_label_until_it_is_outdated(labelled, all_reviews, is_kept):
    assert fair_sample(list(map(str, range(200))), 1_000, labelled, [], all_reviews).is_worth_keeping == is_kept


def test_the_pages_commands_keep_the_language_model(tmp_path):
    settings = load_settings(None, ["topics.llm.url=http://localhost/v1", "topics.llm.model=s", "topics.llm.key=env:K"])
    inputs = {"by": None} | settings.public("topics.")
    del inputs["topics.llm.key"]
    topics = Output(Location.parse(tmp_path), "topics", inputs, {}, [])
    commands = commands_to_repeat(SimpleNamespace(name="scores"), topics, topics.location / "r.html", None, settings)
    for command in commands.values():
        given = [word for word in shlex.split(command) if word.startswith("topics.")]
        assert load_settings(None, given).topics.llm == settings.topics.llm


def test_the_workbook_spells_each_group_one_way():
    values = [(" kettle", "kettle"), ("", None), (None, None), ("Rare ", "rare"), ("RARE", "rare")]
    rows = [{"group": group, "group_key": key} for group, key in values]
    named = with_group_names(rows, Groups(["kettle"], ["Kettle"], 3))
    assert [row["group"] for row in named] == ["Kettle", "(blank)", "(blank)", "Rare", "Rare"]
    assert with_group_names(rows[2:3], Groups())[0]["group"] is None
