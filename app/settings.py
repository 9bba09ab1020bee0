"""Settings, read from environment variables that start with HEREABOUTS_."""

import re
import ssl
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import parse_qsl, urlencode, urlsplit

from platformdirs import user_data_path
from pydantic import (
    AnyUrl,
    Field,
    SecretStr,
    TypeAdapter,
    UrlConstraints,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from hereabouts.errors import InvalidInputError
from hereabouts.wire.faults import parameter_fault

_URL_SCHEMES = {"broker_url": ["redis", "rediss"], "mqtt_url": ["mqtt", "mqtts"]}
_SITE = re.compile(r"[\w.-]{1,64}", re.ASCII)
_TOPIC_PREFIX = re.compile(r"[^+#\x00-\x1f\x7f]{0,256}")


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="HEREABOUTS_", env_ignore_empty=True, hide_input_in_errors=True)

    data_dir: Path = Field(default_factory=lambda: user_data_path("hereabouts"))
    admin_key: SecretStr | None = None
    # `serve` makes this one anew at each start, for the commands that are run beside it.
    local_key: SecretStr | None = None
    database_url: SecretStr | None = None
    broker_url: SecretStr | None = None
    mqtt_url: SecretStr | None = None
    # Trusted for the broker in place of the system's authorities.
    mqtt_ca_file: Path | None = None
    mqtt_discovery_prefix: str = "homeassistant"
    # The site for each prefix of the broker's topics.
    mqtt_receivers: Annotated[dict[str, str], NoDecode] = {}
    cors_origins: Annotated[list[str], NoDecode] = []
    requests_per_minute: int = Field(default=6_000, ge=1)
    streams_per_key: int = Field(default=100, ge=1)
    model_cache_mb: int = Field(default=512, ge=1)
    job_time_limit_s: float = Field(default=3_600, gt=0)
    log_format: Literal["text", "json"] = "text"

    @field_validator(*_URL_SCHEMES)
    @classmethod
    def _is_url(cls, url: SecretStr | None, about: ValidationInfo) -> SecretStr | None:
        """Checked here, because a library's complaint may quote the password."""
        if url is None:
            return None
        schemes = _URL_SCHEMES[about.field_name or ""]
        shape = TypeAdapter[AnyUrl](Annotated[AnyUrl, UrlConstraints(allowed_schemes=schemes, host_required=True)])
        try:
            shape.validate_python(url.get_secret_value())
        except ValidationError:
            raise ValueError(f"write {schemes[0]}://user:password@host:port, with a / in the password as %2F") from None
        return url

    @field_validator("broker_url")
    @classmethod
    def _verifies_tls(cls, url: SecretStr | None) -> SecretStr | None:
        """Left to itself Celery trusts any certificate, and redis-py refuses Celery's spelling of the option."""
        if url is None or (parts := urlsplit(url.get_secret_value())).scheme != "rediss":
            return url
        options = dict(parse_qsl(parts.query))
        options["ssl_cert_reqs"] = wanted = options.get("ssl_cert_reqs", "required").lower().removeprefix("cert_")
        if wanted not in ("required", "optional", "none"):
            raise ValueError("ssl_cert_reqs takes required, optional or none")
        return SecretStr(parts._replace(query=urlencode(options)).geturl())

    @field_validator("mqtt_ca_file")
    @classmethod
    def _holds_authorities(cls, path: Path | None, about: ValidationInfo) -> Path | None:
        if path is None:
            return None
        if (url := about.data.get("mqtt_url")) and urlsplit(url.get_secret_value()).scheme != "mqtts":
            raise ValueError("it has no effect unless HEREABOUTS_MQTT_URL starts with mqtts://")
        try:
            ssl.create_default_context(cafile=path)
        except OSError:
            raise ValueError(f"{path} is not a readable file of certificates in PEM") from None
        return path

    @field_validator("mqtt_discovery_prefix")
    @classmethod
    def _is_topic(cls, prefix: str) -> str:
        if not (prefix := prefix.strip("/")) or not _TOPIC_PREFIX.fullmatch(prefix):
            raise ValueError("write the prefix that is set in Home Assistant, with no + or #")
        return prefix

    @field_validator("mqtt_receivers", mode="before")
    @classmethod
    def _sites_by_prefix(cls, value: object, about: ValidationInfo) -> object:
        """From `home`, or `home,office=branch/north`."""
        if value and about.data.get("mqtt_url", True) is None:
            raise ValueError("it needs HEREABOUTS_MQTT_URL, which names the broker")
        if not isinstance(value, str):
            return value
        sites: dict[str, str] = {}
        for entry in filter(str.strip, value.split(",")):
            site, _, prefix = (part.strip().strip("/") for part in entry.partition("="))
            if not _SITE.fullmatch(site) or not _TOPIC_PREFIX.fullmatch(prefix):
                raise ValueError("write a site's id, or SITE=PREFIX,SITE=PREFIX with no + or # in a prefix")
            if sites.setdefault(prefix, site) != site:
                raise ValueError(
                    f"{sites[prefix]} and {site} would get the same messages: give one a prefix of its own"
                )
        return sites

    @field_validator("cors_origins", mode="before")
    @classmethod
    def _split_at_commas(cls, value: object) -> object:
        if isinstance(value, str):
            return [origin.strip().rstrip("/") for origin in value.split(",") if origin.strip()]
        return value


def read_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        faults = (parameter_fault(f"HEREABOUTS_{str(fault['loc'][0]).upper()}", fault) for fault in error.errors())
        raise InvalidInputError("; ".join(faults)) from None
