"""A connection to the operator's MQTT broker, which is made again whenever it breaks, and knows what is wrong."""

import logging
import secrets
import socket
import ssl
import sys
from collections.abc import Callable, Hashable
from typing import Any
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client, DisconnectFlags
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode

from app.settings import Settings

_PORTS = {"mqtt": 1883, "mqtts": 8883}
_LONGEST_RECONNECT_WAIT_S = 10
_LINK = "link"
_CHECK_URL = "check HEREABOUTS_MQTT_URL"

logger = logging.getLogger(__name__)


class Connection:
    """`purpose` completes "cannot … the MQTT broker". `connected` is called on the client's own thread.

    paho is given no logger, because its lines name topics, and ESPresense's topics hold keys.
    """

    def __init__(
        self, settings: Settings, protocol: MQTTProtocolVersion, purpose: str, connected: Callable[[], None]
    ) -> None:
        assert settings.mqtt_url
        self._purpose, self._connected = purpose, connected
        self._faults: dict[Hashable, str] = {}
        self._end_is_explained = False
        # Under one id, the broker ends a broken connection, and publishes its will, before it takes the next.
        self.client_id = f"hereabouts{secrets.token_hex(6)}"
        self.client = client = Client(CallbackAPIVersion.VERSION2, self.client_id, protocol=protocol)
        parts = urlsplit(settings.mqtt_url.get_secret_value())
        client.connect_async(parts.hostname or "", parts.port or _PORTS[parts.scheme])
        if parts.scheme == "mqtts":
            client.tls_set_context(ssl.create_default_context(cafile=settings.mqtt_ca_file))
        if parts.username:
            client.username_pw_set(unquote(parts.username), unquote(parts.password or ""))
        client.reconnect_delay_set(max_delay=_LONGEST_RECONNECT_WAIT_S)
        client.on_pre_connect = self._connecting
        client.on_connect = self._answered
        client.on_disconnect = self._ended
        # paho passes no cause, but calls this while it handles the exception.
        client.on_connect_fail = lambda *_: self.note(_LINK, _why_unreachable(sys.exception()))

    def open(self) -> None:
        self.client.loop_start()

    def close(self) -> None:
        self.client.disconnect()
        self.client.loop_stop()

    def faults(self) -> list[str]:
        """Anyone may read these, so a cause names no host, site or device."""
        return sorted(set(self._faults.copy().values()))

    def note(self, subject: Hashable, cause: str | None) -> None:
        """What is wrong with `subject` now, if anything. A fault is logged when it begins."""
        if cause is None:
            self._faults.pop(subject, None)
            return
        fault = f"cannot {self._purpose} the MQTT broker: {cause}"
        if fault not in self.faults():
            logger.warning("%s", fault)
        self._faults[subject] = fault

    def _connecting(self, client: Client, _userdata: Any) -> None:
        self._end_is_explained = False
        client.drop_out_messages()  # paho would send them again, perhaps after their device has been erased

    def _answered(self, _client: Client, _userdata: Any, _flags: Any, reason: ReasonCode, _properties: Any) -> None:
        if reason.is_failure:
            self._end_is_explained = True
            self.note(_LINK, f"it refuses to connect ({str(reason).lower()}): {_CHECK_URL}")
            return
        logger.info("connected, to %s the MQTT broker", self._purpose)
        self._faults.clear()
        self._connected()

    def _ended(self, _client: Client, _userdata: Any, flags: DisconnectFlags, reason: ReasonCode, _more: Any) -> None:
        if flags.is_disconnect_packet_from_server:
            self.note(_LINK, f"it ended the connection ({str(reason).lower()})")
        elif reason.is_failure and not self._end_is_explained:
            self.note(_LINK, "the connection broke: if that goes on, check whether its port takes mqtt:// or mqtts://")
        self._end_is_explained = True


def _why_unreachable(error: BaseException | None) -> str:
    match error:
        case ssl.SSLCertVerificationError():
            why = error.verify_message.partition(",")[0]  # a host's name may follow
            return f"its certificate is not trusted ({why}): {_CHECK_URL} and HEREABOUTS_MQTT_CA_FILE"
        case ssl.SSLError() | ConnectionResetError():
            return "TLS could not be started: check whether its port takes mqtt:// or mqtts://"
        case socket.gaierror():
            return f"its name is unknown: {_CHECK_URL}"
    return f"it does not answer: {_CHECK_URL}"
