"""What the user asks of the topics job, and the files of theirs that it starts from."""

from dataclasses import dataclass

from gicf_core.errors import InputError
from gicf_jobs.base.outputs import Output
from gicf_jobs.base.storage import Location
from gicf_jobs.config import Settings
from gicf_jobs.topics.editable_files import EditableFile, content_identity
from gicf_jobs.topics.language_model import LanguageModelTeacher
from gicf_jobs.topics.topics_file import CATALOGUE_FILE, TopicsFile, corrected_from
from gicf_jobs.topics.user_labels import UserLabels

TEACHER_CACHE = ".language-model"
"""The subfolder that keeps a language model's replies."""


@dataclass(frozen=True)
class StartingPoint:
    """The user's files and the earlier output, as they were when the job began."""

    earlier: Output | None
    """The folder's finished output, if it has one."""
    own_file: EditableFile
    """The folder's topics.yaml."""
    is_edited: bool
    """Whether that file holds a person's work."""
    given: TopicsFile | None
    """The topics to use. None means that they are to be found."""
    labels: UserLabels
    teacher: LanguageModelTeacher | None
    corrected_from: str | None
    """If `given` was saved from the report, the identity of the file that it corrects. Never the folder's own mark."""

    def correction_to_record(self, written: str) -> str | None:
        """Return the file of which the new topics.yaml, whose identity is `written`, is no more than a correction."""
        return self.corrected_from or _recorded_correction(self.earlier, written)


@dataclass(frozen=True)
class TopicsRequest:
    """The options of the topics job. It holds only paths, so that each use of it sees the files as they then are."""

    folder: Location
    topics_file: str | None = None
    labels_file: str | None = None
    count: int | None = None
    continues: bool = False
    """Whether to go on from the folder's own topics.yaml without being given it, as `gicf run` does."""

    def check(self, settings: Settings) -> None:
        """Raise an InputError for each mistake that can be found without reading the reviews."""
        self.read(settings)

    def read(self, settings: Settings) -> StartingPoint:
        """Read the user's files, and refuse to go on if one has a mistake or an edit would be lost."""
        if self.topics_file and self.count:
            raise InputError("--count is for finding topics, and --topics gives them. Leave one out.")
        record = Output.read(self.folder)
        earlier = record if record and record.summary else None
        own_file = EditableFile.read(self.folder / CATALOGUE_FILE)
        is_edited = _is_edited(own_file, earlier)
        labels = UserLabels.read(self.folder, self.labels_file)

        path = self.topics_file
        goes_on = self.continues and (is_edited or was_found_alike(earlier, settings))
        # Labels speak of the folder's topics, so with labels those stay too.
        if (goes_on or labels.cells) and own_file.content is not None and not (path or self.count):
            path = str(own_file.location)
        given = TopicsFile.read(path) if path else None
        is_own_file = path is not None and own_file.location.contains(Location.parse(path))
        original = corrected_from(given.text) if given and not is_own_file else None
        if original and not _may_be_replaced(own_file, original, earlier):
            raise InputError(
                f"{own_file.location} was edited or changed after the report that {path} was saved from, and would be "
                f"replaced. Make the report again and save from that, or move {CATALOGUE_FILE} away."
            )
        if is_edited and not (is_own_file or original):
            raise InputError(f"{own_file.location} was edited, and would be replaced. Give it as --topics, or move it.")
        if given:
            is_edited = is_edited or corrected_from(given.text) is not None
            labels.parse(given.catalogue)
        teacher = LanguageModelTeacher.open(settings.topics.llm, self.folder / TEACHER_CACHE)
        return StartingPoint(earlier, own_file, is_edited, given, labels, teacher, original)


def _is_edited(own_file: EditableFile, earlier: Output | None) -> bool:
    """Say whether the file holds a person's work, from before gicf last wrote it or since. If unknown, it does."""
    if own_file.content is None:
        return False
    return earlier is None or earlier["edited"] or earlier["written"] != content_identity(own_file.content)


def _may_be_replaced(own_file: EditableFile, original: str, earlier: Output | None) -> bool:
    """Say whether a correction of the file with the identity `original` holds all that the folder's own file does.

    A page that was left open saves all its corrections again. So the folder's file may also be an earlier correction of
    the same file, if nothing has changed it since.
    """
    if own_file.content is None:
        return True
    own_identity = content_identity(own_file.content)
    return original in (own_identity, _recorded_correction(earlier, own_identity))


def _recorded_correction(earlier: Output | None, own_identity: str) -> str | None:
    """Return the file that topics.yaml was last recorded to be a correction of, unless it has changed since.

    Its first line cannot say so, since that outlasts every edit.
    """
    summary = (earlier.summary if earlier else None) or {}
    return summary.get("corrected_from") if summary.get("written") == own_identity else None


def was_found_alike(earlier: Output | None, settings: Settings) -> bool:
    """Say whether the earlier topics were found with today's seed and encoder."""
    deciding = settings.public("seed", "topics.encoder")
    return earlier is not None and all(earlier.inputs.get(name) == value for name, value in deciding.items())
