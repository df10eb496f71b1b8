"""A ROS node through which a test watches and prods the product's node processes."""

import gc
import threading
import time
from collections import defaultdict

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import GetParameters, ListParameters, SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter, parameter_value_to_python
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String
from std_srvs.srv import Trigger

from apg_ros.ros import topics


class Probe:
    """Spins in a thread, and keeps every message of the topics that it records, with the time of its arrival."""

    def __init__(self, namespace):
        self.namespace = namespace
        self.heard = defaultdict(list)

    def __enter__(self):
        gc.freeze()  # a full collection over all that the tests have imported would stall the arm that a test plays
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        self.node = rclpy.create_node("probe", namespace=self.namespace)
        self.record(Float64MultiArray, topics.COMMANDS)
        self.record(JointState, topics.JOINT_STATES)
        self.record(String, topics.CONTACTS)
        self.record(String, topics.STATUS, topics.LATCHED)
        self.record(DiagnosticArray, "/diagnostics")
        self._executor = SingleThreadedExecutor()
        self._spinning = True
        self._executor.add_node(self.node)
        self._thread = threading.Thread(target=self._spin)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._spinning = False
        self._thread.join()
        self.node.destroy_node()
        rclpy.shutdown()

    def _spin(self):
        while self._spinning:
            self._executor.spin_once(0.05)

    def record(self, kind, topic, quality=100):
        def keep(message, info):
            self.heard[topic].append((topics.arrival_time(info), message))

        self.node.create_subscription(kind, topic, keep, quality)

    def last(self, topic):
        return self.heard[topic][-1][1] if self.heard[topic] else None

    @property
    def status(self):
        return self.last(topics.STATUS) and self.last(topics.STATUS).data

    def diagnostics(self, node="apg_adapter"):
        """Every message that one node has put on /diagnostics."""
        reports = [status for _, report in self.heard["/diagnostics"] for status in report.status]
        return [status.message for status in reports if status.name == f"/{self.namespace}/{node}"]

    def says(self, words, node="apg_adapter"):
        return words in "".join(self.diagnostics(node)[-1:])

    def commands(self, since=0.0):
        """Times on the steady clock, and a row of six velocities for each."""
        heard = [(when, message.data) for when, message in self.heard[topics.COMMANDS] if when >= since]
        return np.array([when for when, _ in heard]), np.array([data for _, data in heard]).reshape(-1, 6)

    def motion(self):
        """Times and joint positions, about a control tick apart, as the judge takes them."""
        states = [state for _, state in self.heard[topics.JOINT_STATES]][::3]
        times = [state.header.stamp.sec + state.header.stamp.nanosec / 1e9 for state in states]
        return np.array(times), np.array([state.position[:6] for state in states])

    def wait_for(self, condition, timeout=60):
        deadline = time.monotonic() + timeout
        while not (result := condition()):
            assert time.monotonic() < deadline, f"timed out; the adapter last said {self.diagnostics()[-3:]}"
            time.sleep(0.01)
        return result

    def call(self, service, kind=Trigger, request=None):
        client = self.node.create_client(kind, service)
        assert client.wait_for_service(60), f"no service {service}"
        for _ in range(5):  # a reply can be lost if it is sent before the server has found this client
            time.sleep(0.1)
            answer = client.call_async(request or kind.Request())
            deadline = time.monotonic() + 5
            while time.monotonic() < deadline:
                if answer.done():
                    return answer.result()
                time.sleep(0.005)
        raise AssertionError(f"no reply from {service}")

    def meet(self, *nodes):
        """Wait until each node runs, and knows of all that this one publishes and records.

        Discovery takes seconds when its datagrams are lost, but it goes in order, and a new client comes last.
        """
        for node in nodes:
            self.call(f"{node}/list_parameters", ListParameters)

    def get(self, node, *names):
        reply = self.call(f"{node}/get_parameters", GetParameters, GetParameters.Request(names=names))
        return [np.array(parameter_value_to_python(value)).tolist() for value in reply.values]

    def set(self, node, name, value):
        """Set a parameter of another process's node, and return its verdict."""
        request = SetParameters.Request(parameters=[Parameter(name, value=value).to_parameter_msg()])
        return self.call(f"{node}/set_parameters", SetParameters, request).results[0]
