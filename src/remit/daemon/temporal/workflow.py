"""A ticket's workflow: one activity, which Temporal gives to another worker when its heartbeats stop."""

from dataclasses import dataclass
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy

ACTIVITY = "remit.run"


@dataclass(frozen=True)
class Dispatch:
    ticket: str
    attempt: int
    """The ticket's attempt number when it was found ready."""
    lease_seconds: float


@workflow.defn(name="remit.ticket")
class TicketWorkflow:
    @workflow.run
    async def run(self, dispatch: Dispatch) -> None:
        await workflow.execute_activity(
            ACTIVITY,
            dispatch,
            heartbeat_timeout=timedelta(seconds=dispatch.lease_seconds),
            start_to_close_timeout=timedelta(days=365),  # A run keeps its own limits.
            retry_policy=RetryPolicy(initial_interval=timedelta(seconds=0.2), maximum_interval=timedelta(seconds=5)),
        )
