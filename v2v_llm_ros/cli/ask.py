import sys
from collections.abc import Iterator
from contextlib import suppress

from tyro.conf import Positional


def run(
    question: Positional[tuple[str, ...]] = (),
    asker: str = "ego",
    json: bool = False,
    service: str = "/v2v/ask",
    timeout: float = 10.0,
) -> int:
    """Asks a running graph. With no question it reads one a line, until Ctrl-D.

    Args:
        question: In words; quote it, or the shell may take the brackets.
        asker: The vehicle that asks. Coordinates are in its frame: x forward, y left.
        json: Print each reply as an object.
        service: The service to call.
        timeout: Seconds to wait for the service, and for each reply.
    """
    from json import dumps

    from v2v_llm_ros.nodes.clients import Asker, client_node

    with client_node("ask") as node:
        client, status = Asker(node, service, timeout), "ok"
        for text in [" ".join(question)] if question else _typed_lines(asker):
            reply = client(asker, text)
            status = reply["status"]
            print(dumps(reply) if json else reply["text"], flush=True)
    return int(bool(question) and status != "ok")


def _typed_lines(asker: str) -> Iterator[str]:
    if sys.stdin.isatty():
        import readline  # noqa: F401  (gives `input` history and editing)
    with suppress(EOFError):
        while (line := input(f"{asker}> " if sys.stdin.isatty() else "").strip()).lower() not in (
            "quit",
            "exit",
        ):
            if line:
                yield line
