"""Reads rosbag2 (MCAP or SQLite) and ROS 1 recordings (`.bag` or MCAP) as ROS 2 messages."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Self

from mcap.exceptions import McapError
from mcap.reader import make_reader
from rosbags import rosbag1, rosbag2
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from v2v_llm_ros.errors import InputError
from v2v_llm_ros.resources import share_folder


@cache
def all_types() -> Typestore:
    """The standard messages, and this package's."""
    types = get_typestore(Stores.ROS2_JAZZY)
    for path in sorted((share_folder() / "msg").glob("*.msg")):
        types.register(get_types_from_msg(path.read_text(), f"v2v_llm_ros/msg/{path.stem}"))
    return types


class Record(NamedTuple):
    topic: str
    kind: str
    time: float  # when it was recorded
    data: bytes  # CDR

    def message(self) -> Any:
        try:
            return all_types().deserialize_cdr(self.data, self.kind)
        except SerdeError as error:
            raise InputError(f"a message on {self.topic} is damaged: {error}") from error


def _absolute(topic: str) -> str:
    return "/" + topic.lstrip("/")


class Bag:
    """Use as a context manager."""

    def __init__(self, path: Path) -> None:
        self.path, self._stack = path, ExitStack()
        self.topics: dict[str, str] = {}  # to their types; those with no messages are left out
        self._ros1_topics: set[str] = set()
        try:
            if path.suffix == ".mcap":
                self._open_mcap()
            else:
                self._open_rosbag()
        except (OSError, McapError, rosbag1.ReaderError, rosbag2.ReaderError) as error:
            self._stack.close()
            raise InputError(f"cannot open the bag {path}: {error or 'it is truncated'}") from error

    def _open_mcap(self) -> None:
        self._mcap = make_reader(self._stack.enter_context(self.path.open("rb")))
        summary = self._mcap.get_summary()
        if summary is None or summary.statistics is None:
            raise McapError("it has no index; `mcap recover` rebuilds one")
        for number in summary.statistics.channel_message_counts:
            channel = summary.channels[number]
            package, *_, name = (
                summary.schemas[channel.schema_id].name.split("/")
                if channel.schema_id
                else ["?", "?"]
            )
            self.topics[channel.topic] = f"{package}/msg/{name}"
            if channel.message_encoding == "ros1":
                self._ros1_topics.add(channel.topic)
        self._names = {_absolute(topic): topic for topic in self.topics}
        self.topics = {_absolute(topic): kind for topic, kind in self.topics.items()}
        self._ros1_topics = set(map(_absolute, self._ros1_topics))
        self.start = summary.statistics.message_start_time / 1e9
        self.end = summary.statistics.message_end_time / 1e9

    def _open_rosbag(self) -> None:
        ros1 = self.path.suffix == ".bag"
        self._reader: Any = rosbag1.Reader(self.path) if ros1 else rosbag2.Reader(self.path)
        self._stack.enter_context(self._reader)
        self.topics = {
            _absolute(c.topic): c.msgtype for c in self._reader.connections if c.msgcount
        }
        self._ros1_topics = set(self.topics) if ros1 else set()
        self.start, self.end = self._reader.start_time / 1e9, self._reader.end_time / 1e9

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def of_kind(self, *kinds: str) -> list[str]:
        return sorted(topic for topic, kind in self.topics.items() if kind in kinds)

    def read(
        self, topics: Collection[str], start: float | None = None, stop: float | None = None
    ) -> Iterator[Record]:
        """In recorded order."""
        if not topics:
            return
        begin, end = (None if time is None else max(round(time * 1e9), 0) for time in (start, stop))
        if self.path.suffix == ".mcap":
            found = self._mcap.iter_messages([self._names[topic] for topic in topics], begin, end)
            rows = (
                (channel.topic, message.log_time, message.data) for _, channel, message in found
            )
        else:
            connections = [c for c in self._reader.connections if _absolute(c.topic) in topics]
            rows = (
                (c.topic, time, data)
                for c, time, data in self._reader.messages(connections, begin, end)
            )
        for name, time, data in rows:
            topic = _absolute(name)
            if topic in self._ros1_topics:
                data = bytes(all_types().ros1_to_cdr(data, self.topics[topic]))
            yield Record(topic, self.topics[topic], time / 1e9, bytes(data))

    def first(self, topic: str) -> Record:
        return next(self.read([topic]))
