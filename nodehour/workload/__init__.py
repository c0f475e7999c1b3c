"""What every kind of workload has in common: an identity, and the pools of GPUs that it asks for."""

from nodehour.workload.placement import Placement
from nodehour.workload.stated import Kind, StatedWorkload, WorkloadId, workloads_of

__all__ = ["Kind", "Placement", "StatedWorkload", "WorkloadId", "workloads_of"]
