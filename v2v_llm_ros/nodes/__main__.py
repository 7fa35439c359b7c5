"""Runs one node: `python -m v2v_llm_ros.nodes vehicle_node --ros-args ...`."""

import importlib
import os
import signal
import sys

from v2v_llm_ros.errors import InputError
from v2v_llm_ros.process import allow_large_clouds, tune_process


def _interrupt(*_: object) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)  # a terminal and a launcher may both send one
    raise KeyboardInterrupt


def main(executable: str) -> int:
    tune_process()
    if executable in ("player_node", "demo_node"):
        allow_large_clouds()
    try:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: os._exit(0))  # nothing to tidy while importing
        import rclpy

        node_type = importlib.import_module(f"v2v_llm_ros.nodes.{executable}").NODE
        rclpy.init(signal_handler_options=rclpy.SignalHandlerOptions.NO)
        node = node_type()
        try:
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, _interrupt)
            node.run()
        finally:
            node.close()
            node.destroy_node()  # frees its shared memory
            rclpy.shutdown()
    except InputError as error:
        print(f"{executable}: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        pass
    # The worker may be inside the model, which an ordinary exit would wait for or abort in.
    sys.stdout.flush()
    os._exit(0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
