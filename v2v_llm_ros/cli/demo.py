import tempfile
from pathlib import Path


def run(
    duration: float = 8.0, json: bool = False, video: str | None = None, alone: bool = False
) -> None:
    """Two vehicles as separate processes: one is told of a pedestrian behind a truck, and yields.

    Args:
        duration: Seconds to run. The scene repeats every 10.
        json: End by printing the run's figures as one object.
        video: A .gif or .mp4 for the bird's-eye view; '' for none. Default: demo.gif, or none with
            --json.
        alone: Leave the helper out, to see what the ego knows by itself.
    """
    from v2v_llm_ros.errors import InputError
    from v2v_llm_ros.nodes import runner
    from v2v_llm_ros.nodes.demo_graph import demo_graph, private_domain

    if duration < 0.3:
        raise InputError("the demo needs a duration of at least 0.3 s")
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        video = ("" if json else "demo.gif") if video is None else video
        graph = demo_graph(Path(folder), alone, duration=duration, video=video, report=str(report))
        runner.run(graph.nodes, private_domain())
        if json:
            print(report.read_text())
