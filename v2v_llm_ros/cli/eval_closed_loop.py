import os
from functools import partial

from v2v_llm_ros.errors import InputError
from v2v_llm_ros.settings import AnswererSettings


def run(
    model: AnswererSettings,
    seed: int = 0,
    episodes: int = 204,
    detector_weights: str = "",
    unchecked: bool = True,
    workers: int = 0,
    ros: bool = False,
    json: bool = False,
) -> None:
    """Simulated vehicles drive by the plans: alone and with a helper, with and without the check.

    The episodes take turns: a left turn, a pedestrian, a stopped car, a blind crossing (the four
    occlusions), a merge, and ordinary driving. Each takes about 20 s of one core.

    Args:
        seed: The same seed gives the same episodes. Training never uses them.
        episodes: How many.
        detector_weights: Every agent's detector. Default: the shipped one.
        unchecked: Drive each episode without the safety check too.
        workers: Processes. 0: one for each core.
        ros: Drive each episode once, with its helper, through real nodes over DDS.
        json: Print one object.
    """
    from json import dumps

    from v2v_llm_ros.evaluation import closed_loop

    if seed < 0 or workers < 0 or not 0 < episodes <= 100_000:
        raise InputError("the seed and workers are 0 or more, and there are 1 to 100,000 episodes")
    if model.answerer == "paper":
        raise InputError("the paper's answerer takes no route, so it cannot drive the episodes")
    model = model.model_copy(update={"threads": model.threads or 1})
    if ros:
        from v2v_llm_ros.nodes.live_fleet import run_episode

        results = [run_episode(model, detector_weights, seed, number) for number in range(episodes)]
    else:
        checks = (False,) if not model.safety_check else (True, False) if unchecked else (True,)
        one = partial(closed_loop.run_episode, model, checks, detector_weights, seed)
        results = closed_loop.run_suite(one, episodes, workers or len(os.sched_getaffinity(0)))
    summary = closed_loop.summarise(results)
    print(dumps(summary) if json else closed_loop.table(summary))
