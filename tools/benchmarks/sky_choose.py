"""Has SkyPilot's optimizer choose among the GPUs named, with no network. Runs in its environment.

Its arguments are the count of nodes and then the GPUs.
Its command line wants an API server and credentials, so this calls the optimizer itself, and tells
it that the clouds are enabled. Both only make it faster.
"""

import json
import socket
import sys
from typing import NoReturn


def refuse(*args: object, **_: object) -> NoReturn:
    raise AssertionError(f"SkyPilot tried the network: {args}")


def main() -> None:
    for owner, name in ((socket.socket, "connect"), (socket, "getaddrinfo")):
        setattr(owner, name, refuse)
    result, sys.stdout = sys.stdout, sys.stderr  # it prints its progress
    import sky
    from sky import check, optimizer
    from sky.catalog import aws_catalog

    clouds = [sky.AWS(), sky.Azure(), sky.GCP(), sky.Lambda(), sky.RunPod(), sky.Nebius()]
    clouds += [sky.clouds.Verda(), sky.OCI(), sky.clouds.Shadeform()]
    check.get_cached_enabled_clouds_or_refresh = lambda *_, **__: clouds
    aws_catalog._fetch_and_apply_az_mapping = lambda table: table
    with sky.Dag() as dag:
        task = sky.Task(run="true", num_nodes=int(sys.argv[1]))
        task.set_resources({sky.Resources(accelerators=gpus) for gpus in sys.argv[2:]})
    optimizer.Optimizer.optimize(dag, quiet=True)
    best = task.best_resources
    print(json.dumps({"instance": best.instance_type, "region": best.region}), file=result)


if __name__ == "__main__":
    main()
