"""A language model as a teacher of topics: what is sent to it, and what is done when it fails."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from itertools import islice
from urllib.parse import urlsplit

from gicf_core.errors import InputError
from gicf_core.topics.catalogue import Catalogue
from gicf_core.topics.labels import Labels
from gicf_jobs.base import console
from gicf_jobs.base.storage import Location
from gicf_jobs.config import LanguageModelSettings
from gicf_jobs.topics.language_model.cache import Answer, read_cache, write_cache
from gicf_jobs.topics.language_model.questions import SHOWN_EXAMPLES, Question, labelling_questions, naming_question
from gicf_jobs.topics.language_model.server import ChatServer, LanguageModelError

# Each of these is a judgement.
MOST_REVIEW_CHARS = 8_000
"""A longer review is not sent. Cut short, it would get a label that denies the complaints in the rest."""
PARALLEL_REQUESTS = 4
QUESTIONS_PER_SAVE = 20
FEWEST_INVALID_TO_STOP = 10
"""With this many invalid replies, and fewer valid ones, the model cannot do the task and no more is sent."""


@dataclass(frozen=True)
class LanguageModelTeacher:
    """Labels reviews and names topics by asking a language model. Answers are cached, so a failed run can go on."""

    url: str
    model: str
    key: str | None = field(repr=False)
    max_reviews: int
    cache_folder: Location

    @classmethod
    def open(cls, settings: LanguageModelSettings, cache_folder: Location) -> LanguageModelTeacher | None:
        """Return the teacher that the settings name, or None if they name none. Nothing is sent yet."""
        if settings.url is None or settings.model is None:
            return None
        try:
            _ = urlsplit(settings.url).port
        except ValueError as error:
            raise InputError(f"topics.llm.url is not a URL: {error}.") from None
        key = _key_from_environment(settings.key) if settings.key else None
        return cls(settings.url, settings.model, key, settings.max_reviews, cache_folder)

    def label(self, catalogue: Catalogue, reviews: Mapping[str, str]) -> Labels:
        """Return the topics of the first `max_reviews` of these texts, by id. One with no valid reply is left out."""
        chosen = dict(islice(reviews.items(), self.max_reviews))
        sendable = {review_id: text for review_id, text in chosen.items() if len(text) <= MOST_REVIEW_CHARS}
        if len(sendable) < len(chosen):
            console.say(f"Too long to send to the language model: {_counted(len(chosen) - len(sendable), 'review')}.")
        questions = labelling_questions(catalogue.topics, list(sendable.values()))
        answers = self._answer(questions, "Sending {} to be labelled", "review")
        labels = {}
        for review_id, answer in zip(sendable, answers, strict=True):
            if answer is not None:
                labels[review_id] = frozenset(catalogue.topics[index].key for index in answer["topics"])
        return labels

    def name(self, catalogue: Catalogue, keys: Collection[str]) -> Catalogue:
        """Return the catalogue with the model's names and descriptions for these topics. Their keys stay the same.

        A topic keeps its name if the model's fails a check or is another topic's.
        """
        chosen = [topic for topic in catalogue.topics if topic.key in keys and topic.examples]
        questions = [naming_question(topic, catalogue.ignore) for topic in chosen]
        answers = self._answer(
            questions, f"Sending {{}}, with up to {SHOWN_EXAMPLES} clauses each, to be named", "topic"
        )
        topics = {topic.key: topic for topic in catalogue.topics}
        for topic, answer in zip(chosen, answers, strict=True):
            others = [other for other in topics.values() if other.key != topic.key]
            taken = {other.name.casefold() for other in others} | {other.key.casefold() for other in others}
            if answer and answer["name"].casefold() not in taken:
                topics[topic.key] = topic.model_copy(update={"id": topic.key, **answer})
        return catalogue.model_copy(update={"topics": list(topics.values())})

    def _answer(self, questions: Sequence[Question], announcement: str, subject: str) -> list[Answer | None]:
        """Return each question's answer, from the cache or the model; None where the reply was not valid.

        The announcement is printed before anything is sent, with a count such as "20 reviews" in place of `{}`.
        `subject` is the noun of that count.
        """
        cache = read_cache(self.cache_folder)
        hashes = [self._hash(question) for question in questions]
        distinct = dict(zip(hashes, questions, strict=True))
        unanswered = {digest: question for digest, question in distinct.items() if digest not in cache}
        cached_count = len(distinct) - len(unanswered)
        if unanswered:
            what = announcement.format(_counted(len(unanswered), subject))
            console.say(f"{what} by {self.model} at {self.url} ({cached_count:,} more in the cache).")
            self._ask_all(unanswered, cache, cached_count)
        return [cache.get(digest) for digest in hashes]

    def _ask_all(self, questions: Mapping[str, Question], cache: dict[str, Answer], cached_count: int) -> None:
        """Put the questions to the model and store each valid answer in the cache, even if the server then fails."""
        write_cache(self.cache_folder, cache)  # Storage that cannot be written fails before anything is paid for.
        server = ChatServer(self.url, self.model, self.key)

        def ask(digest: str) -> None:
            question = questions[digest]
            answer = question.read_reply(server.ask(question) or "")
            if answer is not None:
                cache[digest] = answer

        hashes = list(questions)
        invalid_count = 0
        with closing(server), console.progress("language model") as show_progress:
            for start in range(0, len(hashes), QUESTIONS_PER_SAVE):
                batch = hashes[start : start + QUESTIONS_PER_SAVE]
                try:
                    # After a failure, `map` cancels the waiting requests, and the pool waits for those under way.
                    with ThreadPoolExecutor(PARALLEL_REQUESTS) as pool:
                        list(pool.map(ask, batch))
                finally:
                    write_cache(self.cache_folder, dict(cache))
                asked_count = start + len(batch)
                invalid_count += sum(digest not in cache for digest in batch)
                valid_count = cached_count + asked_count - invalid_count
                if invalid_count >= FEWEST_INVALID_TO_STOP and invalid_count > valid_count:
                    problem = f"gave no valid reply to {invalid_count:,} of {asked_count:,} requests."
                    raise LanguageModelError(self.url, f"{problem} Check topics.llm.model, or try a larger model.")
                show_progress(asked_count / len(hashes))
        if invalid_count:
            console.warn(f"{invalid_count:,} of {len(hashes):,} requests got no valid reply, and teach nothing.")

    def _hash(self, question: Question) -> str:
        """Return the question's key in the cache. It covers all that decides the answer."""
        deciding = [self.url, self.model, question.instructions, question.data]
        return hashlib.sha256(json.dumps(deciding).encode()).hexdigest()


def _key_from_environment(setting: str) -> str:
    """Return the key that `env:NAME` stands for. No message repeats it."""
    variable = setting.removeprefix("env:")
    key = os.environ.get(variable, "").strip()
    if not key:
        raise InputError(f"topics.llm.key names the environment variable {variable}, which is not set.")
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"The environment variable {variable} holds characters that a key cannot have.")
    return key


def _counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
