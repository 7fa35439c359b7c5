"""Features in; answers, trajectories, coalitions and markers out."""

import time
from collections import deque
from collections.abc import Sequence

import numpy as np
from geometry_msgs.msg import PointStamped

from v2v_llm_ros import limits
from v2v_llm_ros.assembly import load_central, warm_up
from v2v_llm_ros.datasets.clips import FRAME_PERIOD
from v2v_llm_ros.errors import InputError
from v2v_llm_ros.features.record import Role
from v2v_llm_ros.geometry import poses
from v2v_llm_ros.nodes import messages, plans, topics
from v2v_llm_ros.nodes.advising import Advising
from v2v_llm_ros.nodes.base import SILENCE, WorkingNode
from v2v_llm_ros.nodes.markers import Display
from v2v_llm_ros.nodes.radio import Radio
from v2v_llm_ros.nodes.services import Job, Services, respond
from v2v_llm_ros.reasoning.central import Request
from v2v_llm_ros.reasoning.queries import Answer, Kind, Query, Status, question_text
from v2v_llm_ros.reasoning.routes import own_pose
from v2v_llm_ros.settings import LlmSettings
from v2v_llm_ros.view.picture import Exchange, draw

RING_SECONDS = 1.0  # for which an answer's places stay marked


class LlmNode(WorkingNode[LlmSettings]):
    def __init__(self) -> None:
        super().__init__("llm", LlmSettings)
        self.central = load_central(self.settings)
        warm_up(self.central)
        self.store, self.frame = self.central.store, self.settings.map_frame
        self.channels: dict[str, plans.PlanChannel] = {}
        self.exchange: Exchange | None = None
        self.asked_at, self.focus = 0.0, self.settings.serve
        self.gathering_since: float | None = None
        self.last_drawn = 0.0
        self.display = Display(self, topics.service("markers", self.settings.serve))
        self.radio = Radio(self, self.store)
        self.advising = Advising(self, self.central, self.channels)
        self.create_subscription(PointStamped, topics.CLICKED_POINT, self._click, 5)
        self.clicks: deque[PointStamped] = deque(maxlen=1)
        self.services_in = Services(self)

    def _click(self, click: PointStamped) -> None:
        self.clicks.append(click)
        self.wake()

    def restart(self) -> None:
        self.store.clear()
        self.radio.restart()
        self.exchange = None
        for channel in self.channels.values():
            channel.planned_for, channel.line = -np.inf, None

    def _absorb(self, now: float) -> None:
        for features in self.radio.absorb(now):
            name = features.sender
            if (
                features.role == Role.PLANNER
                and self.settings.serve in ("", name)
                and name not in self.channels
            ):
                self.channels[name] = plans.PlanChannel(self, name)
        for name in self.channels.keys() - self.store.sources.keys():
            if len(self.channels) > limits.MAX_AGENTS:
                self.channels.pop(name).close()

    def _gathering(self, now: float) -> float:
        """Seconds still to wait for agents that reported the last sweep but not yet this one."""
        stamps = np.array(
            [self.store.sources[name].features.stamp for name in self.store.fresh(now)]
        )
        behind = (stamps.max() - stamps) / FRAME_PERIOD
        self.gathering_since = self.gathering_since or time.monotonic()
        expected = ((behind > 0.75) & (behind < 1.5)).any()
        return expected * (self.gathering_since + self.settings.gather_time - time.monotonic())

    def _clicked(self, now: float) -> list[Job]:
        if not self.clicks:
            return []
        click, asker = self.clicks.pop(), self._focus(now)
        try:
            if click.header.frame_id != self.frame or asker is None:
                raise InputError(
                    f"it needs fresh features, and RViz's fixed frame to be {self.frame!r}"
                )
            from_map = poses.inverse(own_pose(self.store, asker, now)[1])
            place = poses.move_points(
                from_map, np.array([click.point.x, click.point.y, click.point.z])
            )
            return [Job(asker, Query(Kind.AT, place[:2]))]
        except InputError as error:
            self.problem("click", f"a clicked point was ignored: {error}")
            return []

    def _answer(self, requests: Sequence[Request], now: float) -> list[Answer]:
        answers, finished = self.central.answer(requests, now), self.now()
        return [
            self.central.aged(answer, asker, now, finished)
            for answer, (asker, _) in zip(answers, requests, strict=True)
        ]

    def work(self) -> float | None:
        now = self.now()
        self._absorb(now)
        fresh = self.store.fresh(now)
        due = [
            c
            for name, c in self.channels.items()
            if name in fresh and self.store.sources[name].features.stamp > c.planned_for
        ]
        jobs = self.services_in.take() + self._clicked(now)
        if due and not jobs and (wait := self._gathering(now)) > 0:
            return min(wait, self.radio.patience(now))
        self.gathering_since = None
        # A vehicle whose own data has gone stale is told so, once.
        due += [c for name, c in self.channels.items() if name not in fresh and c.line is not None]
        requests = [
            (c.name, c.query(self.store, now) if c.name in fresh else Query(Kind.PLAN)) for c in due
        ]
        for channel, answer in zip(due, self._answer(requests, now), strict=True):
            channel.publish(self.store, now, answer)
        # After the plans, which must not wait for a new wording to be read. The scene is reused.
        asked = [(job, job.question) for job in jobs if job.question is not None]
        answers = self._answer([(job.asker, question) for job, question in asked], now)
        for (job, question), answer in zip(asked, answers, strict=True):
            self._reply(job, question, answer, now)
        advised = self.advising.step([job for job in jobs if job.question is None], now)
        self.services_in.finish([job for job, _ in asked] + advised)
        self.radio.choose(self.channels, now)
        if due or asked or not self.channels:
            self._show(now, always=bool(asked))
        return self.radio.patience(now)

    def _reply(self, job: Job, question: str | Query, answer: Answer, now: float) -> None:
        if job.response is not None:
            respond(job.response, answer)
        places = np.empty((0, 3))
        if answer.status == Status.OK:
            self.focus = job.asker
            if answer.safety is None:
                places = poses.move_points(own_pose(self.store, job.asker, now)[1], answer.points)
            elif hasattr(job.response, "trajectory"):
                job.response.trajectory = plans.trajectory(
                    self.store, job.asker, now, self.frame, answer
                )
        text = question if isinstance(question, str) else question_text(question)
        self.exchange = Exchange(job.asker[:40], " ".join(text[:200].split()), answer.text, places)
        self.asked_at = now

    def _focus(self, now: float) -> str | None:
        """The last asker, or else the ego, or else any planner."""
        fresh = self.store.fresh(now)
        return next((name for name in (self.focus, "ego", *fresh) if name in fresh), None)

    def _show(self, now: float, always: bool) -> None:
        focus = self._focus(now)
        if focus is None or not self.display.watched:
            return
        scene = self.store.scene(now, focus)
        if not always and abs(scene.stamp - self.last_drawn) < 0.9 * FRAME_PERIOD:
            return
        self.last_drawn, exchange = scene.stamp, self.exchange
        if exchange and now - self.asked_at > RING_SECONDS:
            exchange = exchange._replace(places=exchange.places[:0])
        lines = [channel.line for channel in self.channels.values() if channel.line is not None]
        view = self.central.reasoner.viewpoint(scene, scene.index(focus))
        self.display.show(
            draw(view, lines, self.radio.links(), exchange),
            messages.header(scene.stamp, self.frame),
            view.pose,
        )

    def health(self) -> tuple[str | None, dict[str, str]]:
        silent, now = time.monotonic() - self.radio.last_features, self.now()
        fault = (
            f"no features on {self.resolve_topic_name(topics.FEATURES)} for {silent:.0f} s"
            if silent > SILENCE
            else None
        )
        return fault, {
            f"age of {name} s": f"{now - s.features.stamp:.3f}"
            for name, s in self.store.sources.copy().items()
        }


NODE = LlmNode
