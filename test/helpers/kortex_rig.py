"""Runs the real ``kortex_arm`` against the arm on loopback."""

import os
import signal
import subprocess
import threading
import time
from contextlib import contextmanager
from importlib.util import find_spec

import numpy as np
import pytest
from kortex_server import PASSWORD
from std_msgs.msg import Float64, Float64MultiArray, String
from support import ROOT

from apg_ros.ros import topics
from apg_ros.ros.system import NodeSpec

STAND_INS = ROOT / "test/helpers/stand_ins"
# Kinova's client is in no registry, so CI goes without it. Where it can be imported, every test runs on it too.
CLIENTS = ["stand-in", *(["genuine"] if find_spec("kortex_api") else [])]


def use_client(monkeypatch, client):
    """Choose the ``kortex_api`` that child processes import."""
    monkeypatch.setenv("KORTEX_PASSWORD", PASSWORD)
    if client == "stand-in":
        monkeypatch.setenv(
            "PYTHONPATH", os.pathsep.join([str(STAND_INS), str(ROOT / "test/helpers")]), prepend=os.pathsep
        )
    elif client not in CLIENTS:
        pytest.skip("needs Kinova's kortex_api")


class Rig:
    """The node's process, and a publisher that repeats ``command`` unless it is None."""

    def __init__(self, probe, server, log):
        self.probe, self.server, self.log = probe, server, log
        self.command, self.period, self.last_command, self.process = None, 0.025, 0.0, None
        self.publisher = probe.node.create_publisher(Float64MultiArray, topics.COMMANDS, 1)
        probe.record(String, topics.ARM_FAULT, topics.LATCHED)
        probe.record(Float64MultiArray, topics.ARM_LIMITS, topics.LATCHED)
        probe.record(Float64, topics.ARM_REACTION, topics.LATCHED)
        self._open, self._thread = True, threading.Thread(target=self._stream)
        self._thread.start()

    def launch(self, **parameters):
        node = NodeSpec("kortex_arm", {"robot_ip": "127.0.0.1", **self.server.ports, **parameters})
        with self.log.open("w") as log:
            self.process = subprocess.Popen(node.command(self.probe.namespace), stdout=log, stderr=log)
        return self.process

    def start(self, **parameters):
        self.launch(**parameters)
        self.probe.wait_for(lambda: self.process.poll() is not None or self.heard_everything())
        assert self.process.poll() is None, self.log.read_text()
        self.probe.meet("kortex_arm")
        return self

    def heard_everything(self):
        expected = topics.JOINT_STATES, topics.ARM_FAULT, topics.ARM_LIMITS, topics.ARM_REACTION
        return all(map(self.probe.last, expected))

    def close(self):
        self._open = False
        self._thread.join()
        if self.process:
            self.process.kill()
            self.process.wait()
            print(self.log.read_text())

    @property
    def fault(self):
        return self.probe.last(topics.ARM_FAULT).data

    def move(self, command=(0, 0.1, 0, 0, 0, 0)):
        """Returns once the arm is under way, with the time."""
        self.command, began = command, time.monotonic()
        self.probe.wait_for(lambda: self.fault or sum(any(speeds) for _, speeds in self.server.sent(began)) > 5, 10)
        assert not self.fault
        return time.monotonic()

    def stop_time(self, since):
        """Seconds from ``since`` to zeros or a stop on the wire."""
        delay = self.probe.wait_for(lambda: self.server.stopped(since), 5) - since
        print(f"stopped after {1000 * delay:.0f} ms")
        return delay

    def stays_stopped(self, reason):
        """Check that the arm takes no more motion though it is still commanded, and that the node says why."""
        self.probe.wait_for(lambda: reason in self.fault, 5)
        self.probe.wait_for(lambda: any(reason in said for said in self.probe.diagnostics("kortex_arm")), 5)
        since = time.monotonic()
        time.sleep(0.3)
        assert not any(any(speeds) for _, speeds in self.server.sent(since))

    def recover(self):
        self.command, since = np.zeros(6), time.monotonic()
        self.probe.wait_for(lambda: len(self.probe.commands(since)[0]) > 3, 5)
        reply = self.probe.call("kortex_arm/clear_faults")
        assert reply.success, reply.message
        self.probe.wait_for(lambda: not self.fault, 5)

    @contextmanager
    def frozen(self):
        """Suspend the node, and give the time from which it has stood still."""
        self.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.process.pid, os.WSTOPPED)
        try:
            yield time.monotonic()
        finally:
            self.process.send_signal(signal.SIGCONT)

    def _stream(self):
        while self._open:
            time.sleep(-time.monotonic() % self.period)
            if (command := self.command) is not None:
                self.last_command = time.monotonic()
                self.publisher.publish(topics.vector_message(np.array(command() if callable(command) else command)))
