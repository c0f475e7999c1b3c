"""What every kind of workload has in common: an identity, the pools of GPUs that it asks for, and what it lacks."""

from nodehour.workload.machines import Hosting, StatedMachines, machines_of
from nodehour.workload.placement import Placement
from nodehour.workload.pool import Footprint, GpuPool, JobNeeds, Period, Requests, Storage
from nodehour.workload.sites import SiteLoss, SiteShare, Survival, losses_of
from nodehour.workload.sized import MonthlyTokens, Resource, Shortfall, SizedWorkload, short_of
from nodehour.workload.stated import ENCODING, Kind, StatedWorkload, WorkloadId, workloads_of

__all__ = [
    "ENCODING",
    "Footprint",
    "GpuPool",
    "Hosting",
    "JobNeeds",
    "Kind",
    "MonthlyTokens",
    "Period",
    "Placement",
    "Requests",
    "Resource",
    "Shortfall",
    "SiteLoss",
    "SiteShare",
    "SizedWorkload",
    "StatedMachines",
    "StatedWorkload",
    "Storage",
    "Survival",
    "WorkloadId",
    "losses_of",
    "machines_of",
    "short_of",
    "workloads_of",
]
