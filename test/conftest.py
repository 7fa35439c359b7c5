import itertools
import os

import pytest
from hypothesis import settings

from v2v_llm_ros.nodes.graph import LOCAL_ONLY

os.environ.update(LOCAL_ONLY)
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
_domains = itertools.cycle(range(30 + os.getpid() % 7 * 10, 40 + os.getpid() % 7 * 10))


@pytest.fixture(autouse=True)
def private_domain(monkeypatch):
    monkeypatch.setenv("ROS_DOMAIN_ID", str(next(_domains)))


@pytest.fixture(scope="session")
def shipped():
    from v2v_llm_ros.assembly import load_central
    from v2v_llm_ros.settings import ModelSettings

    return load_central(ModelSettings())


@pytest.fixture
def central(shipped):
    """The shipped pipeline, with nothing in its store."""
    shipped.store.clear()
    return shipped


@pytest.fixture(scope="session")
def detector():
    from v2v_llm_ros.perception.detector import Detector
    from v2v_llm_ros.perception.network import load_network

    return Detector(load_network())


@pytest.fixture(scope="session")
def demo_frames():
    from v2v_llm_ros.simulation.recording import record
    from v2v_llm_ros.simulation.scenarios import hidden_pedestrian

    return [frame for frame, _ in record(hidden_pedestrian(), 3.0)]


@pytest.fixture(scope="session")
def demo_bag(demo_frames, tmp_path_factory):
    from v2v_llm_ros.datasets.bag_writer import write_frames

    path = tmp_path_factory.mktemp("bags") / "demo"
    write_frames(path, demo_frames[:12])
    return path


@pytest.fixture(scope="session")
def demo_moments(demo_frames, detector):
    from v2v_llm_ros.evaluation.moments import perceive

    return perceive(demo_frames, detector, message="paper")
