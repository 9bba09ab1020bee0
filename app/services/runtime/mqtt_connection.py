"""A connection to the operator's MQTT broker, which is made again whenever it breaks."""

import logging
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode

_PORTS = {"mqtt": 1883, "mqtts": 8883}
_LONGEST_RECONNECT_WAIT_S = 10

logger = logging.getLogger(__name__)


class Connection:
    """`purpose` completes "cannot … the MQTT broker". `connected` is called on the client's own thread.

    paho is given no logger, because its lines name topics, and ESPresense's topics hold keys.
    """

    def __init__(self, url: str, protocol: MQTTProtocolVersion, purpose: str, connected: Callable[[], None]) -> None:
        self._purpose, self._connected = purpose, connected
        self._complained = False
        self.client = client = Client(CallbackAPIVersion.VERSION2, protocol=protocol)
        parts = urlsplit(url)
        client.connect_async(parts.hostname or "", parts.port or _PORTS[parts.scheme])
        if parts.scheme == "mqtts":
            client.tls_set()
        if parts.username:
            client.username_pw_set(unquote(parts.username), unquote(parts.password or ""))
        client.reconnect_delay_set(max_delay=_LONGEST_RECONNECT_WAIT_S)
        client.on_connect = self._answered
        client.on_connect_fail = lambda *_: self.complain("it does not answer")

    def open(self) -> None:
        self.client.loop_start()

    def close(self) -> None:
        self.client.disconnect()
        self.client.loop_stop()

    def complain(self, cause: str) -> None:
        """Once, until the next time that it connects."""
        if not self._complained:
            logger.warning("cannot %s the MQTT broker (%s): check HEREABOUTS_MQTT_URL", self._purpose, cause)
        self._complained = True

    def _answered(self, _client: Client, _userdata: Any, _flags: Any, reason: ReasonCode, _properties: Any) -> None:
        if reason.is_failure:
            self.complain(str(reason).lower())
            return
        logger.info("connected, to %s the MQTT broker", self._purpose)
        self._complained = False
        self._connected()
