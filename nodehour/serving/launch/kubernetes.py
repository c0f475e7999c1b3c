"""A Kubernetes manifest for a plan: its replicas, and a Service inside the cluster that shares requests among them."""

import re
from typing import Any

import yaml

from nodehour.serving.launch.commands import node_flags, serve_command
from nodehour.serving.launch.settings import Launch
from nodehour.serving.launch.shell import Command

_PORT = 8000
_NAME_LENGTH = 40  # names of pods and revisions are made from it, and must stay within 63
_NAME, _ROLE = "app.kubernetes.io/name", "app.kubernetes.io/component"
_GPU_RESOURCES = {"AMD": "amd.com/gpu", "Intel": "habana.ai/gaudi"}
_NVIDIA_IMAGES = {"vllm": "vllm/vllm-openai:v0.36.0", "sglang": "lmsysorg/sglang:v1.0.1"}
_PROBE_S, _LONGEST_START_S = 10, 7_200  # a first start downloads the weights
_HEADING = "# Written by Nodehour. Check the image, and replace anything that begins with YOUR_.\n"
_NEEDS_CONTROLLER = "# A replica spans nodes, so the cluster needs the LeaderWorkerSet controller.\n"


def has_manifest(launch: Launch) -> bool:
    """Returns False for TensorRT-LLM across nodes, which MPI must start, or with a file, and for two pools."""
    needs_more = launch.engine == "trtllm" and (launch.nodes > 1 or launch.shape.drafts)
    return not (needs_more or launch.shape.pool)


def manifest(launch: Launch, replicas: int) -> str:
    """Returns the manifest, as YAML."""
    service = launch.plan.service
    name = _object_name(service.inputs.name or service.model.name.rpartition("/")[2])
    command = pod_command(launch)
    workload = _deployment if launch.nodes == 1 else _leader_worker_set
    ports = [{"name": "http", "port": _PORT, "targetPort": _PORT}]
    # A LeaderWorkerSet makes a Service of its own name.
    front = _object("v1", "Service", f"{name}-api", {"selector": _labels(name, "server"), "ports": ports})
    objects = yaml.safe_dump_all([workload(launch, name, command, replicas), front], sort_keys=False)
    return _HEADING + _NEEDS_CONTROLLER * (launch.nodes > 1) + objects


def pod_command(launch: Launch) -> Command:
    """Returns the command that serves on the pod's address, with no flags for nodes."""
    return serve_command(launch).with_flags({"--host": "0.0.0.0", "--port": _PORT})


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
    return {"metadata": {"labels": _labels(name, role)}, "spec": spec}


def _container(launch: Launch, command: Command) -> dict[str, Any]:
    vendor = launch.plan.chip.vendor
    image = _NVIDIA_IMAGES.get(launch.engine) if vendor == "NVIDIA" else None
    token = {"secretKeyRef": {"name": "hf-token", "key": "token", "optional": True}}
    return {
        "name": launch.engine,
        "image": image or f"YOUR_{launch.engine.upper()}_IMAGE",
        "command": command.words,
        "env": [{"name": "HF_TOKEN", "valueFrom": token}],
        "resources": {"limits": {_GPU_RESOURCES.get(vendor, "nvidia.com/gpu"): str(launch.gpus_per_node)}},
        "volumeMounts": [{"name": "shm", "mountPath": "/dev/shm"}],
    }


def _serving_requests() -> dict[str, Any]:
    def probe(failures: int) -> dict[str, Any]:
        timing = {"periodSeconds": _PROBE_S, "timeoutSeconds": _PROBE_S, "failureThreshold": failures}
        return {"httpGet": {"path": "/health", "port": _PORT}, **timing}

    return {
        "ports": [{"name": "http", "containerPort": _PORT}],
        "startupProbe": probe(_LONGEST_START_S // _PROBE_S),
        "readinessProbe": probe(3),
    }
