"""A Kubernetes manifest for a plan: its replicas, or its pools and their router, behind a Service in the cluster."""

import re
from typing import Any

import yaml

from nodehour.serving.launch.commands import listening_on, node_flags, serve_command
from nodehour.serving.launch.router import SGLANG_BOOTSTRAP_PORT, router_without_workers
from nodehour.serving.launch.settings import PORT, Launch
from nodehour.serving.launch.shell import Command

_NAME_LENGTH = 32  # names of pods and revisions are made from it, and must stay within 63
_NAME, _ROLE = "app.kubernetes.io/name", "app.kubernetes.io/component"
_GPU_RESOURCES = {"AMD": "amd.com/gpu", "Intel": "habana.ai/gaudi"}
_NVIDIA_IMAGES = {"vllm": "vllm/vllm-openai:v0.36.0", "sglang": "lmsysorg/sglang:v1.0.1"}
_PROBE_S, _LONGEST_START_S = 10, 7_200  # a first start downloads the weights
_HEADING = "# Written by Nodehour. Check the image, and replace anything that begins with YOUR_.\n"
_NEEDS_CONTROLLER = "# A replica spans nodes, so the cluster needs the LeaderWorkerSet controller.\n"
_NEEDS_FABRIC = "# Give the pods that use GPUs the compute fabric's RDMA devices, in the way that your cluster does.\n"
_FROM_POD = {"POD_IP": "status.podIP", "POD_NAMESPACE": "metadata.namespace"}
_RBAC = "rbac.authorization.k8s.io"


def has_manifest(launch: Launch) -> bool:
    """Returns False for TensorRT-LLM across nodes, which MPI must start, or with settings in a file."""
    return not (launch.engine == "trtllm" and (launch.nodes > 1 or launch.shape.drafts or launch.shape.pool))


def manifest_name(launch: Launch) -> str:
    service = launch.plan.service
    return _object_name(service.inputs.name or service.model.name.rpartition("/")[2])


def manifest(launch: Launch, replicas: int) -> str:
    """Returns the manifest, as YAML."""
    name, prefill, pool = manifest_name(launch), launch.prefill, launch.plan.choice.prefill
    if prefill and pool:
        objects = [
            _workload(prefill, f"{name}-prefill", pool.placement.replicas),
            _workload(launch, f"{name}-decode", replicas),
            *_router(launch, name),
        ]
    else:
        objects = [_workload(launch, name, replicas)]
    ports = [{"name": "http", "port": PORT, "targetPort": PORT}]
    # A LeaderWorkerSet makes a Service of its own name.
    front = _object("v1", "Service", f"{name}-api", {"selector": _labels(name, "server"), "ports": ports})
    spans = max(launch.nodes, prefill.nodes if prefill else 1) > 1
    heading = _HEADING + _NEEDS_CONTROLLER * spans + _NEEDS_FABRIC * (spans or bool(prefill))
    return heading + yaml.safe_dump_all([*objects, front], sort_keys=False)


def pod_command(launch: Launch) -> Command:
    """Returns the command that serves on the pod's address, with no flags for nodes."""
    command = listening_on(launch, "$(POD_IP)") if launch.shape.pool else serve_command(launch)
    return command.with_flags({"--host": "0.0.0.0", "--port": PORT})


def router_pod_command(launch: Launch, name: str) -> Command:
    """Returns the router that finds the workers' pods by their labels."""
    selectors = {
        f"--{pool}-selector": [f"{key}={value}" for key, value in _labels(f"{name}-{pool}", "server").items()]
        for pool in ("prefill", "decode")
    }
    discovery = {"--service-discovery-namespace": "$(POD_NAMESPACE)", "--service-discovery-port": PORT}
    flags = {"--service-discovery": True, **discovery, **selectors, "--host": "0.0.0.0", "--port": PORT}
    return router_without_workers(launch).with_flags(flags)


def _router(launch: Launch, name: str) -> list[dict[str, Any]]:
    """Returns the router, with an account that may watch the pods of its own namespace and do nothing else."""
    own, labels = f"{name}-router", _labels(name, "server")
    container = {
        "name": "router",
        "image": f"YOUR_{launch.engine.upper()}_ROUTER_IMAGE",
        "command": router_pod_command(launch, name).words,
        "env": [_from_pod("POD_NAMESPACE")],
        **_serving_requests(),
    }
    pod = {"serviceAccountName": own, "enableServiceLinks": False, "containers": [container]}
    spec = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}
    rules = [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get", "list", "watch"]}]
    binding = {
        "roleRef": {"apiGroup": _RBAC, "kind": "Role", "name": own},
        "subjects": [{"kind": "ServiceAccount", "name": own}],
    }
    return [
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": own}},
        {"apiVersion": f"{_RBAC}/v1", "kind": "Role", "metadata": {"name": own}, "rules": rules},
        {"apiVersion": f"{_RBAC}/v1", "kind": "RoleBinding", "metadata": {"name": own}, **binding},
        _object("apps/v1", "Deployment", own, spec),
    ]


def _from_pod(variable: str) -> dict[str, Any]:
    return {"name": variable, "valueFrom": {"fieldRef": {"fieldPath": _FROM_POD[variable]}}}


def _workload(launch: Launch, name: str, replicas: int) -> dict[str, Any]:
    return (_deployment if launch.nodes == 1 else _leader_worker_set)(launch, name, pod_command(launch), replicas)


def _object_name(text: str) -> str:
    """Returns a DNS label that starts with a letter, which is all that a user's text can become in a manifest."""
    label = "-".join(re.findall("[a-z0-9]+", text.lower()))
    return (label if label[:1].isalpha() else f"llm-{label}")[:_NAME_LENGTH].rstrip("-")


def _object(api_version: str, kind: str, name: str, spec: dict[str, Any]) -> dict[str, Any]:
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec}


def _labels(name: str, role: str) -> dict[str, str]:
    return {_NAME: name, _ROLE: role}


def _deployment(launch: Launch, name: str, command: Command, replicas: int) -> dict[str, Any]:
    spec = {
        "replicas": replicas,
        # The plan has no GPUs for an extra pod during an update.
        "strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}},
        "progressDeadlineSeconds": _LONGEST_START_S,
        "selector": {"matchLabels": _labels(name, "server")},
        "template": _pod(launch, name, "server", command),
    }
    return _object("apps/v1", "Deployment", name, spec)


def _leader_worker_set(launch: Launch, name: str, command: Command, replicas: int) -> dict[str, Any]:
    def on_node(rank: int | str) -> Command:
        return command.with_flags(node_flags(launch, rank, "$(LWS_LEADER_ADDRESS)"))

    group = {
        "size": launch.nodes,
        "restartPolicy": "RecreateGroupOnPodRestart",
        "leaderTemplate": _pod(launch, name, "server", on_node(0)),
        "workerTemplate": _pod(launch, name, "worker", on_node("$(LWS_WORKER_INDEX)")),
    }
    spec = {"replicas": replicas, "leaderWorkerTemplate": group}
    return _object("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", name, spec)


def _pod(launch: Launch, name: str, role: str, command: Command) -> dict[str, Any]:
    spec: dict[str, Any] = {
        # Kubernetes would otherwise set variables such as VLLM_PORT for a Service of a like name.
        "enableServiceLinks": False,
        "containers": [_container(launch, command) | (_serving_requests() if role == "server" else {})],
        "volumes": [{"name": "shm", "emptyDir": {"medium": "Memory"}}],
    }
    if launch.plan.service.inputs.redundancy == "server" and launch.nodes == 1:
        spread = {"maxSkew": 1, "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "ScheduleAnyway"}
        spec["topologySpreadConstraints"] = [spread | {"labelSelector": {"matchLabels": _labels(name, role)}}]
    prefill, chip = launch.prefill, launch.memory.chip
    if prefill and prefill.memory.chip.id != launch.plan.chip.id:
        spec["nodeSelector"] = {"YOUR_CHIP_LABEL": f"YOUR_{_object_name(chip.id).upper()}_NODES"}
    metadata = {"labels": _labels(name, role)}
    if launch.engine == "sglang" and launch.shape.pool == "prefill":
        metadata["annotations"] = {"sglang.ai/bootstrap-port": str(SGLANG_BOOTSTRAP_PORT)}
    return {"metadata": metadata, "spec": spec}


def _container(launch: Launch, command: Command) -> dict[str, Any]:
    vendor = launch.plan.chip.vendor
    image = _NVIDIA_IMAGES.get(launch.engine) if vendor == "NVIDIA" else None
    token = {"secretKeyRef": {"name": "hf-token", "key": "token", "optional": True}}
    variables = [{"name": name, "value": value} for name, value in command.environment.items()]
    return {
        "name": launch.engine,
        "image": image or f"YOUR_{launch.engine.upper()}_IMAGE",
        "command": command.words,
        "env": [{"name": "HF_TOKEN", "valueFrom": token}, *[_from_pod("POD_IP")] * bool(variables), *variables],
        "resources": {"limits": {_GPU_RESOURCES.get(vendor, "nvidia.com/gpu"): str(launch.gpus_per_node)}},
        "volumeMounts": [{"name": "shm", "mountPath": "/dev/shm"}],
    }


def _serving_requests() -> dict[str, Any]:
    def probe(failures: int) -> dict[str, Any]:
        timing = {"periodSeconds": _PROBE_S, "timeoutSeconds": _PROBE_S, "failureThreshold": failures}
        return {"httpGet": {"path": "/health", "port": PORT}, **timing}

    return {
        "ports": [{"name": "http", "containerPort": PORT}],
        "startupProbe": probe(_LONGEST_START_S // _PROBE_S),
        "readinessProbe": probe(3),
    }
