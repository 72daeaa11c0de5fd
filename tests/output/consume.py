"""Hands exports to SkyPilot, Ray or botocore, in their environment, and saves what they made."""

import json
import re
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


def skypilot_dry_run(path):
    """What `sky launch --dryrun` would rent. Every cloud is said to be enabled."""
    import sky
    from sky import check, execution
    from sky.backends import CloudVmRayBackend
    from sky.catalog import aws_catalog
    from sky.utils import dag_utils, registry

    clouds = list(registry.CLOUD_REGISTRY.values())
    check.get_cached_enabled_clouds_or_refresh = lambda *_, **__: clouds
    aws_catalog._fetch_and_apply_az_mapping = lambda table: table
    chosen = []

    def provision(backend, task, machine, *_, **__):
        """The real one asks the cloud for its images, after this same check."""
        machine.cloud.check_features_are_supported(machine, backend._requested_features)
        chosen.append((task, machine))
        return None, False

    CloudVmRayBackend.provision = provision
    sky.Task.sync_storage_mounts = lambda _: None  # it would make the bucket
    dag = dag_utils.load_dag_from_yaml(path)
    execution.launch(dag, cluster_name="train", dryrun=True, stream_logs=False)
    ((task, best),) = chosen
    return {
        "cloud": str(best.cloud).lower(),
        "type": best.instance_type,
        "region": best.region,
        "spot": best.use_spot,
        "nodes": task.num_nodes,
        "usd_per_hour": task.num_nodes * best.get_cost(3600),
    }


def sagemaker(path):
    """botocore checks types and lower bounds; the rest of its model is checked here."""
    import botocore.session
    from botocore.validate import validate_parameters

    model = botocore.session.get_session().get_service_model("sagemaker")
    shape = model.operation_model("CreateTrainingJob").input_shape

    def check(value, shape):
        rules = shape.metadata
        size = value if isinstance(value, int) else len(value)
        assert size <= rules.get("max", size) and value in rules.get("enum", [value]), shape.name
        assert "pattern" not in rules or re.fullmatch(rules["pattern"], value), shape.name
        if shape.type_name == "list":
            for item in value:
                check(item, shape.member)
        elif isinstance(value, dict):
            for key, item in value.items():
                check(item, shape.value if shape.type_name == "map" else shape.members[key])

    request = json.loads(Path(path).read_text())
    validate_parameters(request, shape)
    check(request, shape)
    return shape.members["ResourceConfig"].members["InstanceType"].enum


def ray(path):
    import yaml
    from ray.autoscaler._private.util import prepare_config, validate_config

    config = prepare_config(yaml.safe_load(Path(path).read_text()))
    validate_config(config)
    return sorted(config["available_node_types"])


if __name__ == "__main__":
    socket.socket.connect = socket.getaddrinfo = refuse
    consumer = globals()[sys.argv[1]]
    # SkyPilot takes over the output streams.
    (Path.home() / "made.json").write_text(json.dumps([consumer(path) for path in sys.argv[2:]]))
