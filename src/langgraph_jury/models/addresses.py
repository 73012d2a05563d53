"""Finds the address of a model's server, and refuses one that cannot be parsed."""

import os
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from langgraph_jury.errors import InputError

_SETTING = re.compile(r"(base_url|api_base|api_url|endpoint)$")


def address_of(provider: str, settings: Mapping[str, Any]) -> str | None:
    """The address in a client's settings, else in the provider's environment variables.

    Raises for one that cannot be parsed: Ollama's client would use its default in silence, and
    others quote a part of the password in their error.
    """
    ends = ["HOST"] if provider == "ollama" else ["API_BASE", "API_URL", "BASE_URL", "ENDPOINT"]
    variables = [f"{provider.upper()}_{end}" for end in ends]
    found = {name: value for name, value in settings.items() if _SETTING.search(name)}
    found |= {name: os.environ.get(name) for name in variables}
    for name, address in found.items():
        if address and isinstance(address, str):
            if not _can_be_parsed(address):
                raise InputError(
                    f"The address in {name} cannot be parsed. Write it as http://HOST:PORT/PATH. "
                    "In a password, write / as %2F, ? as %3F, # as %23 and @ as %40."
                )
            return address
    return None


def host_of(address: str) -> str:
    """With its port, which tells two servers on one machine apart."""
    return urlsplit(address if "://" in address else f"//{address}").netloc.rpartition("@")[2]


def _can_be_parsed(address: str) -> bool:
    if "://" not in address:  # Ollama takes "host:11434", and even ":11434".
        address = "http://" + re.sub("^:", "localhost:", address)
    try:
        parts = urlsplit(address)
        port = parts.port
    except ValueError:
        return False
    if not parts.hostname or port == 0 or re.search(r"\s", address):
        return False
    # In http://me:12/34@host, a parser takes the start of the password for a port.
    rest = address.partition(parts.netloc)[2]
    return not (":" in parts.netloc and re.search("[^/]@", rest))
