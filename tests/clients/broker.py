"""A real Mosquitto, on loopback."""

import json
import os
import signal
import socket
import subprocess
from contextlib import contextmanager
from urllib.parse import quote

from paho.mqtt.client import CallbackAPIVersion, Client

from tests.support.servers import eventually, free_port, program

PASSWORD = "p@ss/word"


def _decoded(payload):
    return payload.decode() if payload[:1].isalpha() else json.loads(payload or "null")


class Mosquitto:
    def __init__(self, folder, more=""):
        self.port, self._config = free_port(), folder / "mosquitto.conf"
        self.url = f"mqtt://home:{quote(PASSWORD, safe='')}@127.0.0.1:{self.port}"
        subprocess.run([program("mosquitto_passwd"), "-c", "-b", folder / "users", "home", PASSWORD], check=True)
        as_whom = "user root\n" if os.geteuid() == 0 else ""
        self._config.write_text(f"{as_whom}listener {self.port} 127.0.0.1\npassword_file {folder / 'users'}\n{more}")

    def start(self):
        self.process = subprocess.Popen([program("mosquitto"), "-c", self._config], stderr=subprocess.DEVNULL)
        eventually(self._listens)

    def stop(self, how=signal.SIGKILL):
        self.process.send_signal(how)
        self.process.wait()

    def client(self):
        client = Client(CallbackAPIVersion.VERSION2)
        client.username_pw_set("home", PASSWORD)
        return client

    @contextmanager
    def listening(self, topics="#"):
        """The last payload of each topic, starting with those that are retained."""
        heard, client = {}, self.client()
        client.on_message = lambda _, __, message: heard.update({message.topic: _decoded(message.payload)})
        client.connect("127.0.0.1", self.port)
        client.loop_start()
        client.subscribe(topics)
        if topics != "#":
            client.subscribe("marker")
        client.publish("marker", "1")
        eventually(lambda: heard.pop("marker", None))
        try:
            yield heard
        finally:
            client.disconnect()
            client.loop_stop()

    def everything(self, site):
        """What is retained of a site, by topic."""
        with self.listening() as heard:
            return {at: value for at, value in dict(heard).items() if value is not None and site.id in at + str(value)}

    def retained(self, site):
        """The topics of devices' positions, and the devices' names in discovery."""
        own = self.everything(site)
        named = {value["device"]["name"] for topic, value in own.items() if topic.endswith("/config")}
        return {topic for topic in own if topic.startswith(f"hereabouts/{site.id}/devices/")} | named - {site.id}

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
