from pydantic import Field
from tyro.conf import Positional

from v2v_llm_ros.settings import PlayerSettings


class Replay(PlayerSettings):
    bag: Positional[str] = Field(description=PlayerSettings.model_fields["bag"].description)


def run(settings: Replay, network: bool = False) -> None:
    """Finds the vehicles in a bag, starts a node for each and the LLM node, and plays it.

    Args:
        network: Let other hosts discover the graph. By default it stays on this one.
    """
    from v2v_llm_ros.nodes import runner
    from v2v_llm_ros.nodes.graph import LOCAL_ONLY, replay_graph

    runner.run(replay_graph(settings).nodes, {} if network else LOCAL_ONLY)
