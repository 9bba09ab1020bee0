"""Celery's task. What it does is in `workers.jobs`."""

from workers.celery_app import celery, context
from workers.jobs import running


class JobFailedError(Exception):
    """Marks the task as failed. The job's own row decides whether it runs again."""


@celery.task(throws=(JobFailedError,))
def run_job(job_id: int) -> None:
    if cause := running.run_job(context(), job_id):
        raise JobFailedError(cause)
