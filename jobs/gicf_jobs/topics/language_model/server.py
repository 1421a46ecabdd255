"""The connection to an OpenAI-compatible server."""

from typing import Any

from pydantic import BaseModel, Field, ValidationError

from gicf_core.errors import GicfError
from gicf_jobs.topics.language_model.questions import Question

# Each of these is a judgement.
TIMEOUT_S = 120
"""Long enough for a model on a CPU."""
RETRIES = 3
"""The client repeats a request after a lost connection, a 429 or a 5xx, and waits longer each time."""
MOST_REPLY_TOKENS = 2_048
"""An answer needs few, but some models reason first."""

_REQUEST_REFUSED = (400, 413, 422)
"""The statuses that fault one request, as for a review that is too long or that a content filter stops."""
_ADVICE_BY_STATUS = {
    401: "Check topics.llm.key.",
    403: "Check topics.llm.key.",
    404: "Check topics.llm.model, and topics.llm.url, which usually ends in /v1.",
    429: "Its rate limit or quota is used up.",
}


class LanguageModelError(GicfError):
    """The language model cannot be reached, or gives too few valid replies."""

    def __init__(self, url: str, problem: str) -> None:
        super().__init__(
            f"The language model at {url} {problem} Its answers so far are kept, so the same command goes on from "
            "here. To do without it, leave out topics.llm."
        )


class _Message(BaseModel):
    content: str | None = None


class _Choice(BaseModel):
    message: _Message


class _Completion(BaseModel):
    """What is read of a response. The client itself does not check that these parts are there."""

    choices: list[_Choice] = Field(min_length=1)


class ChatServer:
    """Puts questions to one model. Several threads may share it. Close it after use."""

    def __init__(self, url: str, model: str, key: str | None) -> None:
        import openai  # Slow to import, and most runs have no language model.

        self._url = url
        self._model = model
        self._accepts_options = True
        self._client = openai.OpenAI(
            base_url=url,
            api_key=key or "no-key",  # Given none, the client would send OPENAI_API_KEY to whatever server this is.
            timeout=TIMEOUT_S,
            max_retries=RETRIES,
            http_client=openai.DefaultHttpxClient(follow_redirects=False),  # Reviews go only where the user said.
        )

    def close(self) -> None:
        """Close the connections."""
        self._client.close()

    def ask(self, question: Question) -> str | None:
        """Return the model's reply, or None if the server refuses this question. Raise if the server has failed."""
        if self._accepts_options:
            reply = self._request(question, _options(question))
            if reply is not None:
                return reply
        # Some servers know no schema, and some models refuse a temperature or a token limit.
        reply = self._request(question, {})
        if reply is not None:
            self._accepts_options = False
        return reply

    def _request(self, question: Question, options: dict[str, Any]) -> str | None:
        """Send one request. An error's body is never shown, since it may repeat the review or the key."""
        import openai

        try:
            response = self._client.chat.completions.with_raw_response.create(
                model=self._model,
                messages=[
                    {"role": "system", "content": question.instructions},
                    {"role": "user", "content": question.data},
                ],
                # The client fills these from the environment, where they are meant for OpenAI alone.
                extra_headers={"OpenAI-Organization": openai.Omit(), "OpenAI-Project": openai.Omit()},
                **options,
            )
            return _Completion.model_validate_json(response.content).choices[0].message.content or ""
        except openai.APIStatusError as error:
            if error.status_code in _REQUEST_REFUSED:
                return None
            problem = f"answered with status {error.status_code}. {_ADVICE_BY_STATUS.get(error.status_code, '')}"
        except openai.APITimeoutError:
            problem = f"did not answer in {TIMEOUT_S} s."
        except openai.APIConnectionError:
            problem = "cannot be reached."
        except ValidationError:
            problem = "does not answer as an OpenAI-compatible server does. Check topics.llm.url."
        raise LanguageModelError(self._url, problem.strip())


def _options(question: Question) -> dict[str, Any]:
    """Return the options that ask for a short, repeatable reply in the question's form."""
    fields = question.reply_fields
    schema = {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
    return {
        "temperature": 0,
        "max_tokens": MOST_REPLY_TOKENS,
        "response_format": {"type": "json_schema", "json_schema": {"name": "reply", "strict": True, "schema": schema}},
    }
