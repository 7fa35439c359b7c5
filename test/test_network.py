"""Hosts as network namespaces of the test's own, joined by a bridge that nothing else is on."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest
from builders import ROOT

HOSTS = ("central", "car1", "car2")
NODE = [sys.executable, "-m", "v2v_llm_ros.nodes"]


def within(host):
    return ["ip", "netns", "exec", f"v2v{os.getpid()}{host}"]


def run(host, command):
    subprocess.run([*within(host), *command.split()], check=True)


def lose(host, percent):
    """Drops that share of the packets that reach the host from the others."""
    run(host, "nft flush chain ip radio in")
    run(host, f"nft add rule ip radio in iifname radio numgen random mod 100 <= {percent - 1} drop")


@pytest.fixture
def stack():
    if os.geteuid() or not (shutil.which("ip") and shutil.which("nft")):
        pytest.skip("needs root, iproute2 and nftables")
    with ExitStack() as stack:
        for host in ("air", *HOSTS):
            if subprocess.run(["ip", "netns", "add", within(host)[-1]]).returncode:
                pytest.skip("cannot make a network namespace")
            stack.callback(subprocess.run, ["ip", "netns", "delete", within(host)[-1]])
        run("air", "ip link add name air0 up type bridge mcast_snooping 0")
        for number, host in enumerate(HOSTS, 1):
            peer = f"peer name radio netns {within(host)[-1]}"
            run("air", f"ip link add name {host} master air0 up type veth {peer}")
            run(host, f"ip address add 10.77.0.{number}/24 dev radio")
            run(host, "ip link set dev radio up")
            run(host, "ip link set dev lo up")
            run(host, "ip route add 224.0.0.0/4 dev radio")
            run(host, "nft add table ip radio")
            run(host, "nft add chain ip radio in { type filter hook input priority 0 ; }")
        yield stack


def test_every_vehicle_keeps_getting_plans_through_loss_and_a_partition(stack, tmp_path, shipped):
    """`shipped` caches the model, since these hosts have no internet."""
    environment = os.environ | {
        "PYTHONPATH": str(ROOT),
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET",
        "FASTDDS_BUILTIN_TRANSPORTS": "UDPv4",  # shared memory would go round the network
    }

    def start(host, *command, output=None):
        process = subprocess.Popen([*within(host), *command], env=environment, stdout=output)
        stack.callback(process.wait)
        stack.callback(process.kill)

    def until_each_has_ten(wanted):
        """`wanted` gives each car's kind of plan: whether it is local, and whose data it used."""
        logs, deadline = [tmp_path / car for car in wanted], time.monotonic() + 120
        before = [log.read_text().count("\n") for log in logs]
        while any(
            [json.loads(line) for line in log.read_text().split("\n")[seen:-1]].count(
                {"local": local, "sources": sources}
            )
            < 10
            for log, seen, (local, sources) in zip(logs, before, wanted.values(), strict=True)
        ):
            assert time.monotonic() < deadline, wanted
            time.sleep(0.2)

    for host in HOSTS:
        lose(host, 20)
    one_thread = ("--ros-args", "-p", "threads:=1", "-p")
    start("central", *NODE, "llm_node", *one_thread, "answerer:=geometry")
    for car, x in (("car1", "0"), ("car2", "20")):
        start(car, *NODE, "vehicle_node", *one_thread, f"name:={car}")
        output = stack.enter_context((tmp_path / car).open("w"))
        start(car, sys.executable, ROOT / "test" / "lone_sensor.py", car, x, output=output)
    together = dict.fromkeys(("car1", "car2"), (False, ["car1", "car2"]))
    until_each_has_ten(together)
    lose("car1", 100)
    run("car1", "nft add chain ip radio out { type filter hook output priority 0 ; }")
    run("car1", "nft add rule ip radio out oifname radio drop")
    until_each_has_ten({"car1": (True, ["car1"]), "car2": (False, ["car2"])})
    run("car1", "nft flush chain ip radio out")
    lose("car1", 20)
    until_each_has_ten(together)
