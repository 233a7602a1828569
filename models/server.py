"""An OpenAI-compatible server: the operator's settings, and one request to it."""

import logging
import os
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from kg.hub import SetupError

if TYPE_CHECKING:
    from openai import APIStatusError, OpenAI, Stream
    from openai.types.chat import ChatCompletionChunk

PAUSES = (0.5, 1.0)  # Seconds before each new try, after a time-out, a rate limit or a fault.
MAX_PAUSE = 3.0  # If the server asks for a longer one, the visitor is told at once.
MAX_TOKENS = 60
REASONING_TOKENS = 2000  # OpenAI's reasoning models count thoughts that they never send.
MAX_CHARACTERS = 10_000  # For a server that ignores its limit.
TIMEOUT = 20.0
NO_CREDIT = "is out of credit: its operator must check the account's quota and billing"
TROUBLES = {
    400: "refused the request: its operator will find the reason in the log",
    401: "refused the key: its operator must check SEGUE_SERVER_KEY",
    402: NO_CREDIT,
    403: "refused the key: its operator must check SEGUE_SERVER_KEY",
    404: "was not found: its operator must check SEGUE_SERVER_URL and SEGUE_SERVER_MODEL",
    422: "refused the request: its operator will find the reason in the log",
    429: "is busy: try again in a moment",
}
BROKE_OFF = "broke off its answer: try again in a moment"
NO_STREAM = "sent no streamed chat completion: its operator must check that it can stream"
UNSUPPORTED = re.compile(r"unsupported|not support|unknown|unrecognized|not permitted", re.I)

log = logging.getLogger("segue")


class ServerError(SetupError):
    """Its message holds no address, key or word of the server's, so a visitor may see it."""

    def __init__(self, trouble: str) -> None:
        super().__init__(f"The writer's server {trouble}.")


class CutOffError(Exception):
    """The answer did not come to its own end, so what came may be a model's thoughts."""


@dataclass
class _Habits:
    """What a server's answers have shown of it."""

    refuses: set[str] = field(default_factory=set)
    """Parameters of a request."""
    may_think_aloud: bool = False
    """Its last answer held thoughts or was cut off. Some models mark only where thoughts end."""


@dataclass(frozen=True)
class Server:
    url: str
    model: str
    key: str = field(default="", repr=False)
    timeout: float = TIMEOUT
    """Seconds for each try to begin, and for each piece after that."""
    _habits: _Habits = field(default_factory=_Habits, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        parts = urlsplit(self.url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError("The server's URL must be like http://127.0.0.1:8000/v1.")
        if "@" in parts.netloc or parts.query:
            raise ValueError("The server's URL must hold no log-in or query: use SEGUE_SERVER_KEY.")
        if not self.model:
            raise ValueError("The server's model must be named: set SEGUE_SERVER_MODEL.")
        if not re.fullmatch(r"[!-~]*", self.key):
            raise ValueError("The server's key must be ASCII, with no spaces.")
        if not self.timeout > 0:
            raise ValueError("The server's time-out must be a number of seconds above 0.")

    @classmethod
    def from_environment(cls) -> "Server | None":
        url, model, key, timeout = (
            os.environ.get(f"SEGUE_SERVER_{name}", "").strip()
            for name in ("URL", "MODEL", "KEY", "TIMEOUT")
        )
        if not re.fullmatch(r"(\d*\.?\d+)?", timeout):
            raise ValueError("SEGUE_SERVER_TIMEOUT must be a number of seconds.")
        return cls(url, model, key, float(timeout or TIMEOUT)) if url else None

    def complete(self, messages: Sequence[Any], temperature: float, seed: int) -> Iterator[str]:
        """The model's answer as it comes, which may be empty. Only its end shows if it is whole."""
        import openai  # Slow to import.

        chunks = None
        # No error is chained, as a server may repeat the key in its answer.
        try:
            with self._open(messages, temperature, seed) as chunks:
                yield from self._screened(_pieces(chunks))
        except openai.APITimeoutError:
            raise ServerError("took too long: try again in a moment") from None
        except openai.APIConnectionError:
            raise ServerError(
                BROKE_OFF if chunks else "cannot be reached: try again later"
            ) from None
        except openai.APIStatusError as error:
            log.error("The writer's server answered: %s", self._reason(error, messages))
            status = 402 if _is_out_of_credit(error) else error.status_code
            raise ServerError(TROUBLES.get(status, f"failed with status {status}")) from None
        except openai.APIError:  # An error event, after a status of 200.
            raise ServerError("failed while it wrote: try again in a moment") from None
        except (AttributeError, LookupError, TypeError, ValueError):
            raise ServerError(NO_STREAM) from None

    def _open(
        self, messages: Sequence[Any], temperature: float, seed: int
    ) -> "Stream[ChatCompletionChunk]":
        """Tries again without a parameter that is refused, and after a fault that may pass."""
        import openai

        pauses, refuses = list(PAUSES), self._habits.refuses
        while True:
            wanted: Any = {"max_tokens": MAX_TOKENS, "temperature": temperature, "seed": seed}
            options = {name: value for name, value in wanted.items() if name not in refuses}
            limit = openai.omit if "max_tokens" in options else REASONING_TOKENS
            try:
                return self._client.chat.completions.create(
                    model=self.model,
                    messages=messages,
                    max_completion_tokens=limit,
                    stream=True,
                    **options,
                )
            except openai.APIConnectionError:
                if not pauses:
                    raise
                time.sleep(pauses.pop(0))
            except openai.APIStatusError as error:
                if refused := _refused(error, options):
                    log.info("The writer's server takes no %s, so none is sent.", refused)
                    refuses.add(refused)
                elif pauses and (pause := _pause(error, pauses.pop(0))) is not None:
                    time.sleep(pause)
                else:
                    raise

    def _screened(self, pieces: Iterable[str]) -> Iterator[str]:
        """After an answer that may have been thoughts, the next is held until it is whole."""
        is_held, answer = self._habits.may_think_aloud, ""
        try:
            for piece in pieces:
                if len(answer := answer + piece) > MAX_CHARACTERS:
                    raise CutOffError
                if not is_held:
                    yield piece
        except CutOffError:
            log.warning(
                "The writer's server did not finish an answer, so it is not used. "
                "If the model reasons, turn that off."
            )
            self._habits.may_think_aloud = True
            raise
        self._habits.may_think_aloud = "</think>" in answer
        if is_held:
            yield answer

    def _reason(self, error: "APIStatusError", messages: Sequence[Any]) -> str:
        """For the log. The server's words are left out if they may quote the key or the chat."""
        status = f"status {error.status_code}"
        if error.status_code in (401, 403):
            return status
        said = error.body.get("message") if isinstance(error.body, dict) else error.body
        said = " ".join(str(said or error.body or "no reason").split())
        said = said.replace(self.key, "[key]") if self.key else said
        if any(_quotes(said, message["content"]) for message in messages):
            return f"{status}, in words that quote the chat: see the server's own log"
        return f"{status}, {said[:300]!r}"

    @cached_property
    def _client(self) -> "OpenAI":
        """Each credential is given, or the client would send those meant for OpenAI itself."""
        import openai

        custom = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
        unsent = [line.partition(":")[0].strip() for line in custom if ":" in line]
        headers: Any = {
            name: openai.omit
            for name in (*unsent, "OpenAI-Organization", "OpenAI-Project")
            if name.lower() != "authorization"
        }
        key = self.key or "none"
        return openai.OpenAI(
            base_url=self.url,
            api_key=key,
            default_headers=headers | {"Authorization": f"Bearer {key}"},
            timeout=self.timeout,
            max_retries=0,  # Its own would wait for up to two minutes each time.
        )


def _refused(error: "APIStatusError", options: Iterable[str]) -> str | None:
    """The parameter that the server says that it does not take. Not all say so in `param`."""
    if error.status_code not in (400, 422) or not UNSUPPORTED.search(str(error.body)):
        return None
    named = re.findall(r"\w+", str(error.param or error.body))
    return next((name for name in options if name in named), None)


def _is_out_of_credit(error: "APIStatusError") -> bool:
    """OpenAI gives this the status of a rate limit."""
    return "insufficient_quota" in (error.code, error.type)


def _pause(error: "APIStatusError", usual: float) -> float | None:
    """Seconds until another try, or None if that would be useless or too long in coming."""
    status, headers = error.status_code, error.response.headers
    if _is_out_of_credit(error) or not (status in (408, 409, 429) or status >= 500):
        return None
    after = headers.get("retry-after", "")
    try:
        if milliseconds := headers.get("retry-after-ms"):
            pause = float(milliseconds) / 1000
        elif ":" in after:
            pause = parsedate_to_datetime(after).timestamp() - time.time()
        else:
            pause = float(after)
    except ValueError:
        return usual
    return max(0.0, pause) if pause <= MAX_PAUSE else None


def _quotes(text: str, line: str) -> bool:
    """Whether the text holds three words in a row of the line, or all of a shorter one."""
    said, words = (re.findall(r"\w+", x.lower()) for x in (text, line))
    runs = (" ".join(words[at : at + 3]) for at in range(max(1, len(words) - 2)))
    return any(f" {run} " in f" {' '.join(said)} " for run in runs)


def _pieces(chunks: Iterable["ChatCompletionChunk"]) -> Iterator[str]:
    """To the client, a stream that is cut off, or is none, looks like one that has ended."""
    trouble = NO_STREAM
    for choice in (choice for chunk in chunks for choice in (chunk.choices or [])[:1]):
        if not isinstance(piece := choice.delta.content or "", str):
            raise ServerError(NO_STREAM)
        yield piece
        if choice.finish_reason in ("length", "content_filter"):
            raise CutOffError
        if choice.finish_reason:
            return
        trouble = BROKE_OFF
    raise ServerError(trouble)
