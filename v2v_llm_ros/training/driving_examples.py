"""Training examples for the planner: a situation, and how a careful driver went on from it."""

from collections.abc import Iterator

import numpy as np

from v2v_llm_ros.evaluation.moments import Moment
from v2v_llm_ros.evaluation.questions import FRAME_STRIDE, future_positions
from v2v_llm_ros.fusion.motion import estimate_motion
from v2v_llm_ros.fusion.store import Store
from v2v_llm_ros.fusion.viewpoint import Objects, Viewpoint
from v2v_llm_ros.geometry import poses
from v2v_llm_ros.geometry.boxes import PEDESTRIAN, Labels, unit_vectors
from v2v_llm_ros.planning.paths import WAYPOINTS
from v2v_llm_ros.planning.pilot import Brief, Intent, brief_from, make_brief
from v2v_llm_ros.planning.situation import describe
from v2v_llm_ros.reasoning.judges import GeometryJudge
from v2v_llm_ros.simulation.scenarios import random_world
from v2v_llm_ros.simulation.traffic import Traffic

Example = tuple[np.ndarray, ...]  # a Situation's fields, then the true stations and offsets
SNAPSHOTS, SNAPSHOT_STEPS, DRIVERS = 10, 12, 28


def _example(brief: Brief, waypoints: np.ndarray) -> Example:
    stations, offsets, _ = brief.path.locate(waypoints)
    return *describe(brief), stations.astype(np.float32), offsets.astype(np.float32)


def _future(traffic: Traffic, routed: bool) -> np.ndarray:
    """(WAYPOINTS, actors, 2) if everyone pays attention from now on.

    A planner with a route is told its speed and knows of no signals, so neither do its teachers.
    """
    fork, places = traffic.fork(), []
    fork.states["distracted_until"] = 0
    if routed:
        fork.states["green_at"] = fork.states["mood"] = 0
        for name, value in (("power", 1.9), ("headway", 1.0), ("cornering", 2.4)):
            fork.states[name] = value
    for _ in range(WAYPOINTS):
        for _ in range(FRAME_STRIDE):
            fork.step()
        places.append(np.column_stack([fork.states["x"], fork.states["y"]]))
    return np.array(places)


def _as_perceived(labels: Labels, velocities: np.ndarray, rng: np.random.Generator) -> Objects:
    """With a tracker's errors, some misses, and some doubtful objects that are not there."""
    count, boxes = len(labels), labels.boxes.copy()
    sloppy = rng.uniform(0.3, 1.5) * np.where(labels.classes == PEDESTRIAN, 0.4, 1)[:, None]
    boxes[:, :2] += rng.normal(0, 0.15, (count, 2)) * sloppy
    boxes[:, 6] += rng.normal(0, 0.03, count)
    velocities = velocities + rng.normal(0, 0.4, (count, 2)) * sloppy
    real = np.where(
        rng.random(count) < 0.85, rng.uniform(0.85, 1, count), rng.triangular(0.1, 1, 1, count)
    )
    ghosts = np.tile([0, 0, -1, 4.4, 1.9, 1.6, 0.0], (2, 1))
    ghosts[:, :2] = rng.uniform([5, -12], [70, 12], (2, 2))
    return Objects(
        np.concatenate([boxes, ghosts]),
        np.concatenate([velocities, np.zeros((2, 2))]),
        np.append(labels.classes, [0, 0]),
        np.append(real, rng.triangular(0.1, 0.1, 0.8, 2)),
    )


def simulated_driving(seed: int) -> Iterator[Example]:
    """Some drivers are distracted for a while, so that the planner meets real hazards."""
    rng = np.random.default_rng(seed)
    world = random_world(seed, SNAPSHOTS * SNAPSHOT_STEPS / 10, 1)
    traffic, states = world.traffic, world.traffic.states
    for _ in range(SNAPSHOTS):
        lapse = (rng.random(len(states)) < 0.25) & (rng.random() < 0.6)
        states["distracted_until"][lapse] = traffic.time + 2.5
        history = []
        for _ in range(SNAPSHOT_STEPS):
            traffic.step()
            history.append(
                np.column_stack(
                    [np.full(len(states), traffic.time), states["x"], states["y"], states["yaw"]]
                )
            )
        labels, futures = world.labels(), [_future(traffic, routed) for routed in (False, True)]
        velocities = np.zeros((len(labels), 2))
        velocities[: len(states)] = unit_vectors(states["yaw"]) * states["speed"][:, None]
        # Favour drivers near the middle, where the turns and crossings are, and those that move.
        interest = (states["drives"] * (states["desired"] > 0)) * (0.25 + (states["speed"] > 0.3))
        interest /= 1 + (np.hypot(states["x"], states["y"]) / 50) ** 2
        count = min(DRIVERS, (int(np.count_nonzero(interest)) + 1) // 2)
        for driver in rng.choice(len(states), count, replace=False, p=interest / interest.sum()):
            me, distracted = states[driver], states[driver]["distracted_until"] > traffic.time
            track = np.array(history)[:, driver]
            track[:, 1:] += rng.normal(0, [0.012, 0.012, 0.0015], (len(track), 3)) * rng.random()
            track[:, 0] += rng.normal(0, 0.004 * rng.random(), len(track))
            to_me = poses.inverse(poses.from_euler([me["x"], me["y"], 0, 0, 0, me["yaw"]]))
            near = (np.hypot(*(labels.boxes[:, :2] - [me["x"], me["y"]]).T) < 75) & (
                labels.ids != driver
            )
            objects = _as_perceived(
                labels[near].moved(to_me), velocities[near] @ to_me[:2, :2].T, rng
            )
            routed, intent = rng.random() < (0.7 if distracted else 0.35), Intent()
            if routed:
                route = traffic.route_ahead(driver)
                intent = Intent(route=poses.move_points(to_me, route)[:, :2], speed=me["desired"])
            waypoints = poses.move_points(to_me, futures[routed][:, driver])[:, :2]
            yield _example(make_brief(estimate_motion(track), objects, intent), waypoints)


def recorded_driving(moments: list[Moment]) -> Iterator[Example]:
    store = Store()
    for frame, moment in enumerate(moments):
        for features in moment.features:
            store.add(features, moment.stamp)
        for agent, features in enumerate(moment.features):
            positions = future_positions(moments, frame, agent)
            motion = store.sources[features.sender].motion
            if positions is not None and motion:
                scene = store.scene(moment.stamp, features.sender)
                view = Viewpoint(
                    scene, scene.index(features.sender), GeometryJudge().assess(scene)[:, 0]
                )
                brief = brief_from(view, motion, Intent())[0]
                yield _example(brief, positions[FRAME_STRIDE - 1 :: FRAME_STRIDE])
