"""An OpenAI-compatible server: the operator's settings, and one request to it."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from kg.hub import SetupError

if TYPE_CHECKING:
    from openai import OpenAI
    from openai.types.chat import ChatCompletionChunk

RETRIES = 2  # After a time-out, a rate limit or a fault, with the client's own back-off.
MAX_TOKENS = 60
TIMEOUT = 20.0
TROUBLES = {
    401: "refused the key: its operator must check SEGUE_SERVER_KEY",
    403: "refused the key: its operator must check SEGUE_SERVER_KEY",
    404: "was not found: its operator must check SEGUE_SERVER_URL and SEGUE_SERVER_MODEL",
    429: "is busy: try again in a moment",
}
BROKE_OFF = "broke off its answer: try again in a moment"
NO_STREAM = "sent no streamed chat completion: its operator must check that it can stream"


class ServerError(SetupError):
    """Its message holds no address, key or word of the server's, so a visitor may see it."""

    def __init__(self, trouble: str) -> None:
        super().__init__(f"The writer's server {trouble}.")


@dataclass(frozen=True)
class Server:
    url: str
    model: str
    key: str = field(default="", repr=False)
    timeout: float = TIMEOUT
    """Seconds for each try to begin, and for each piece after that."""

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
        """The model's answer as it comes, which may be empty."""
        import openai  # Slow to import.

        chunks = None
        # No error is chained, as a server may repeat the key in its answer.
        try:
            with self._client.chat.completions.create(
                model=self.model,
                messages=messages,
                max_tokens=MAX_TOKENS,
                temperature=temperature,
                seed=seed,
                stream=True,
            ) as chunks:
                yield from _pieces(chunks)
        except openai.APITimeoutError:
            raise ServerError("took too long: try again in a moment") from None
        except openai.APIConnectionError:
            raise ServerError(
                BROKE_OFF if chunks else "cannot be reached: try again later"
            ) from None
        except openai.APIStatusError as error:
            status = error.status_code
            raise ServerError(TROUBLES.get(status, f"failed with status {status}")) from None
        except openai.APIError:  # An error event, after a status of 200.
            raise ServerError("failed while it wrote: try again in a moment") from None
        except (AttributeError, LookupError, TypeError, ValueError):
            raise ServerError(NO_STREAM) from None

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
            max_retries=RETRIES,
        )


def _pieces(chunks: Iterable["ChatCompletionChunk"]) -> Iterator[str]:
    """To the client, a stream that is cut off, or is none, looks like one that has ended."""
    trouble = NO_STREAM
    for choice in (choice for chunk in chunks for choice in (chunk.choices or [])[:1]):
        if not isinstance(piece := choice.delta.content or "", str):
            raise ServerError(NO_STREAM)
        yield piece
        if choice.finish_reason:
            return
        trouble = BROKE_OFF
    raise ServerError(trouble)
