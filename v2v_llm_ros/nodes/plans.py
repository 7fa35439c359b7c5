"""Publishes one vehicle's plans, and follows the route that it asks for."""

from typing import Any

import numpy as np
from nav_msgs.msg import Path

from v2v_llm_ros.errors import InputError
from v2v_llm_ros.fusion.store import Store
from v2v_llm_ros.geometry import poses
from v2v_llm_ros.msg import PlanStatus, Route
from v2v_llm_ros.nodes import messages, topics
from v2v_llm_ros.nodes.base import WorkingNode
from v2v_llm_ros.planning.pilot import Intent
from v2v_llm_ros.reasoning import routes
from v2v_llm_ros.reasoning.queries import Answer, Kind, Query, Status


def trajectory(store: Store, name: str, now: float, frame: str, answer: Answer) -> Path:
    """Its header has the stamp of the vehicle's own sweep. Poses that are already past are left
    out.
    """
    head = messages.header(store.sources[name].features.stamp, frame)
    start, pose = routes.own_pose(store, name, now)
    path = messages.path(head, start, pose, answer.points)
    sent = store.sources[name].features.stamp + answer.data_age[name]
    path.poses = path.poses[np.count_nonzero(start + messages.TIMES <= sent) :]
    return path


class PlanChannel:
    def __init__(self, node: WorkingNode[Any], name: str, local: bool = False) -> None:
        self.node, self.name, self.local, self.frame = node, name, local, node.settings.map_frame
        self.planned_for = -np.inf  # the stamp of the last sweep that got a plan or a status
        self.line: np.ndarray | None = None  # the last plan in the map, for display
        self._route = routes.Route()
        self._paths = node.create_publisher(Path, topics.trajectory(name), 10)
        self._statuses = node.create_publisher(PlanStatus, topics.plan_status(name), 10)
        self._routes = node.create_subscription(Route, topics.route(name), self._set_route, 1)

    def close(self) -> None:
        self.node.destroy_subscription(self._routes)
        for publisher in (self._paths, self._statuses):
            self.node.destroy_publisher(publisher)

    def _set_route(self, route: Route) -> None:
        points = messages.places(route.points)
        if len(points) and (route.header.frame_id != self.frame or not np.isfinite(points).all()):
            self.node.problem(
                "bad route", f"{self.name}'s route must be finite and in {self.frame!r}"
            )
        else:
            self._route = routes.Route(points, route.speed)

    def query(self, store: Store, now: float) -> Query:
        return self._query(routes.own_pose(store, self.name, now)[1])

    def intent(self, store: Store) -> Intent:
        """From the vehicle's last sweep, which needs no scene."""
        pose = store.sources[self.name].features.pose
        assert pose is not None
        return self._query(pose).intent

    def _query(self, pose: np.ndarray) -> Query:
        try:
            return self._route.query(pose)
        except InputError as error:
            self.node.problem("bad route", f"{self.name}'s route cannot be followed: {error}")
            return Query(Kind.PLAN, command="stop")

    def publish(self, store: Store, now: float, answer: Answer) -> None:
        """A trajectory goes out only with the status ok."""
        source = store.sources.get(self.name)
        self.planned_for, self.line = source.features.stamp if source else now, None
        status = PlanStatus(header=messages.header(self.planned_for, self.frame), local=self.local)
        if answer.status == Status.OK and source and source.motion is None:
            answer = Answer(Status.NO_POSE, answer.text, data_age=answer.data_age)
        if answer.status == Status.OK:
            self._paths.publish(trajectory(store, self.name, now, self.frame, answer))
            self.line = poses.move_points(
                routes.own_pose(store, self.name, now)[1], np.vstack([[0, 0], answer.points])
            )
            self.node.counts["local plans" if self.local else "plans"] += 1
        messages.fill_answer(status.result, answer)
        self._statuses.publish(status)
