"""Hands exports to SkyPilot or Ray, in their own environment, and prints what they made of each."""

import json
import socket
import sys
from pathlib import Path


def refuse(*args, **_):
    raise AssertionError(f"a consumer tried the network: {args}")


def skypilot(path):
    from sky.utils import dag_utils

    tasks = dag_utils.load_dag_from_yaml(path).tasks
    for task in tasks:
        for bucket in task.storage_mounts.values():  # what a launch checks before it makes one
            bucket._validate_storage_spec(bucket.name)
    return [
        {
            "nodes": task.num_nodes,
            "types": [resources.instance_type for resources in task.resources],
            "spot": [resources.use_spot for resources in task.resources],
            "buckets": [each.source or each.name for each in task.storage_mounts.values()],
        }
        for task in tasks
    ]


def skypilot_offers(path):
    """Whether its offline catalog has each machine of the task, with the task's other demands."""
    from sky.utils import dag_utils

    def is_offered(resources, nodes):
        try:
            resources.validate()
        except ValueError as error:
            return str(error)
        found = resources.cloud.get_feasible_launchable_resources(resources, nodes)
        return bool(found.resources_list) or found.hint

    (task,) = dag_utils.load_dag_from_yaml(path).tasks
    return [is_offered(resources, task.num_nodes) for resources in task.resources]


def ray(path):
    import yaml
    from ray.autoscaler._private.util import prepare_config, validate_config

    config = prepare_config(yaml.safe_load(Path(path).read_text()))
    validate_config(config)
    return sorted(config["available_node_types"])


if __name__ == "__main__":
    socket.socket.connect = socket.getaddrinfo = refuse
    consumer = {"skypilot": skypilot, "skypilot-offers": skypilot_offers, "ray": ray}[sys.argv[1]]
    print(json.dumps([consumer(path) for path in sys.argv[2:]]))
