"""The stated limits on input. Anything beyond them is refused at once."""

import re

from v2v_llm_ros.errors import InputError

MAX_POINTS = 2_000_000  # in a cloud
MAX_BOXES = 500  # from one agent at one instant
MAX_AGENTS = 64
MAX_NAME = 32  # characters in an agent's name or the map frame's
MAX_QUESTION = 1000  # characters
MAX_WAYPOINTS = 500  # in a path or a route
MAX_COORDINATE = 1000.0  # metres from an agent, for a box or a place in a question
MAX_MAP_COORDINATE = 1e8  # metres from the map's origin
MAX_WAITING = 128  # requests queued at the LLM node
MAX_ADVISING = 64  # requests for advice that wait for the chat model
MAX_REQUEST_RATE = 1000  # requests a second from one asker
MAX_CANDIDATES, MAX_MEMBERS = 2000, 200  # helpers in a coalition case, and those chosen
MAX_EMBEDDING = 8192  # numbers in each one's embedding
MAX_CASE_BYTES = 50_000_000
MAX_AGE = 1.05  # seconds after which features are stale, unless a setting says otherwise

# An agent's name is also part of its topics' names.
NAME = re.compile(rf"(?=.{{1,{MAX_NAME}}}$)[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*")


def check_points(points: int) -> None:
    if points > MAX_POINTS:
        raise InputError(f"{points:,} points is over the limit of {MAX_POINTS:,}")
