"""Drives one simulated episode by the plans that the pipeline gives, and measures it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from v2v_llm_ros.datasets.clips import START
from v2v_llm_ros.evaluation.impairment import reduced
from v2v_llm_ros.evaluation.scores import touched_by_car
from v2v_llm_ros.evaluation.settings import Ablation
from v2v_llm_ros.features.extraction import extract
from v2v_llm_ros.features.record import Features, Role
from v2v_llm_ros.fusion.scene import OWN_BOX
from v2v_llm_ros.geometry import poses
from v2v_llm_ros.perception.detector import Detector
from v2v_llm_ros.planning.paths import TIMES
from v2v_llm_ros.planning.safety import Safety
from v2v_llm_ros.reasoning.central import Central
from v2v_llm_ros.reasoning.queries import Status
from v2v_llm_ros.reasoning.routes import Route, own_pose
from v2v_llm_ros.simulation.controller import Controller, Trajectory
from v2v_llm_ros.simulation.encounters import STEPS
from v2v_llm_ros.simulation.traffic import STEP
from v2v_llm_ros.simulation.world import Agent, World

HANDOVER = 5  # steps that the simulator's driver keeps the wheel, while the ego's speed is found
# From the world and the ego's route: its plan, and whether it was changed.
Fleet = Callable[[World, Route], tuple[Trajectory | None, bool]]


class Outcome(NamedTuple):
    collided: bool
    progress: float  # metres along the route
    hardest_braking: float  # m/s²
    jerk: float  # root mean square, m/s³
    changed_plans: int  # by the safety check


def role_of(agent: Agent) -> Role:
    return (
        Role.PLANNER
        if agent.name == "ego"
        else Role.ROADSIDE
        if agent.actor is None
        else Role.HELPER
    )


class Pipeline:
    """The nodes' work, in this process. Drives of one episode share `swept` until they part."""

    def __init__(
        self, central: Central, detector: Detector, swept: dict[tuple[str, bytes], Features]
    ) -> None:
        central.store.clear()
        self.central, self.detector, self.swept = central, detector, swept

    def _features(self, world: World, agent: Agent, now: float) -> Features:
        key = agent.name, world.traffic.states.tobytes() + now.hex().encode()
        if key not in self.swept:
            sweep = world.pose(agent), world.sweep(agent)[0], role_of(agent)
            self.swept[key] = reduced(
                extract(self.detector, agent.name, now, *sweep)[0], Ablation()
            )
        return self.swept[key]

    def __call__(self, world: World, route: Route) -> tuple[Trajectory | None, bool]:
        store, now = self.central.store, START + world.traffic.time
        for agent in world.agents:
            store.add(self._features(world, agent, now), now)
        pose = own_pose(store, "ego", now)[1]
        plan = self.central.answer([("ego", route.query(pose))], now)[0]
        if plan.status != Status.OK:
            return None, False
        trajectory = Trajectory(now - START + TIMES, poses.move_points(pose, plan.points)[:, :2])
        return trajectory, plan.safety in (Safety.REPAIRED, Safety.STOP)


def _touches_anything(world: World, ego: int) -> bool:
    boxes = world.labels().boxes
    return bool(touched_by_car(boxes[ego, :2], boxes[ego, 6], np.delete(boxes, ego, 0)).any())


def drive(world: World, fleet: Fleet | None) -> Outcome:
    """Each plan takes effect one sweep after its own. With no fleet, the simulator's driver, who
    sees everything, keeps the wheel.
    """
    traffic, ego = world.traffic, world.agents[0].actor
    assert ego is not None
    me, controller, trajectory = traffic.states[ego], None, None
    me["length"], me["width"], me["mood"] = *OWN_BOX[3:5], 0
    start, speeds, changed, collided = me["along"], [], 0, False
    route = Route(traffic.route_ahead(ego, 400), me["desired"])
    for step in range(STEPS):
        latest, was_changed = fleet(world, route) if fleet else (None, False)
        if fleet and step >= HANDOVER:
            controller = controller or Controller(traffic, ego)
            controller.step(trajectory)
        else:
            traffic.step()
        trajectory, changed = latest or trajectory, changed + (was_changed and step >= HANDOVER - 1)
        speeds.append(me["speed"])
        if collided := _touches_anything(world, ego):
            break
    accelerations = np.diff(speeds, prepend=speeds[0]) / STEP
    jerk = np.sqrt(np.mean((np.diff(accelerations, prepend=0) / STEP) ** 2))
    return Outcome(collided, me["along"] - start, -accelerations.min(), jerk, changed)
