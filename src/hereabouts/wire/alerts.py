"""Webhooks, and the alerts that are sent to them."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from hereabouts.wire.fields import Name, Time

MAX_WEBHOOKS = 50
MAX_FILTERED_NAMES = 1_000

AlertType = Literal["enter", "leave", "away", "back", "crowded", "drift", "silent_receiver", "failed_calibration"]
DeliveryStatus = Literal["waiting", "delivered", "failed"]


class NewWebhook(Struct, forbid_unknown_fields=True, kw_only=True):
    url: Annotated[str, Meta(max_length=2_000)]
    types: Annotated[list[AlertType], Meta(min_length=1, max_length=16)]
    name: Name | None = None
    zones: Annotated[list[Name], Meta(max_length=MAX_FILTERED_NAMES, description="Only these. Empty for all.")] = []
    devices: Annotated[list[Name], Meta(max_length=MAX_FILTERED_NAMES, description="Only these. Empty for all.")] = []
    over: Annotated[int, Meta(ge=0, le=1_000_000, description="A zone with more devices is `crowded`.")] | None = None
    enabled: bool = True


class Webhook(NewWebhook, forbid_unknown_fields=False, kw_only=True):
    id: int
    created: Time
    waiting: Annotated[int, Meta(description="The alerts that have not been delivered yet.")]


class IssuedWebhook(Webhook, kw_only=True):
    secret: Annotated[str, Meta(description="Checks the signatures. It is shown only this once.")]


class AlertFacts(Struct, omit_defaults=True, kw_only=True):
    site: str
    device: str | None = None
    zone: str | None = None
    floor: int | None = None
    count: int | None = None
    receiver: str | None = None
    job: int | None = None
    detail: str | None = None


class Alert(Struct):
    """The body of a delivery."""

    type: AlertType | Literal["test"]
    timestamp: Time
    data: AlertFacts


class WebhookDelivery(Struct):
    id: Annotated[str, Meta(description="Its `webhook-id` header, which is the same in each attempt.")]
    type: AlertType | Literal["test"]
    created: Time
    status: DeliveryStatus
    attempts: int
    outcome: Annotated[str | None, Meta(description="What became of the last attempt.")]
