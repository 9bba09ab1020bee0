"""Celery's own commands, on a Redis that speaks only TLS."""

import json
import subprocess
import threading
from pathlib import Path

import pytest
from celery import Celery

from tests.service.test_walks import walk
from tests.support import building
from tests.support.servers import Redis, eventually, program
from tests.support.services import COMMAND, Commands

CELERY = {"program": Path(COMMAND).with_name("celery")}
APP = "-A", "workers.celery_app"


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    """The URL of a Redis, and the file of its self-signed certificate."""
    folder = tmp_path_factory.mktemp("tls")
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [program("openssl"), *request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True
    )
    server = Redis()
    files = ["--tls-cert-file", certificate, "--tls-key-file", key, "--tls-auth-clients", "no"]
    server.start("--port", "0", "--tls-port", str(server.port), *files)
    yield f"rediss://127.0.0.1:{server.port}", certificate
    server.stop()


@pytest.fixture
def campus(secured, postgres, tmp_path):
    commands = Commands(tmp_path)
    url = f"{secured[0]}?ssl_ca_certs={secured[1]}&ssl_cert_reqs=CERT_REQUIRED"
    commands.settings |= {"database_url": postgres.new_database(), "broker_url": url}
    with commands.cleanup:
        yield commands


def task_events(url):
    """The list that fills with them, as Flower would get them."""
    app = Celery(broker=url, broker_transport_options={"global_keyprefix": "hereabouts:"}, set_as_current=False)
    events = []
    receiver = app.events.Receiver(app.connection(), handlers={"*": events.append})
    thread = threading.Thread(target=receiver.capture, daemon=True)
    thread.start()

    def stop():
        receiver.should_stop = True
        thread.join()

    return events, stop


def test_a_plain_celery_worker_runs_jobs_answers_inspect_and_fails_the_task_of_a_failed_job(campus):
    campus.start(*APP, "worker", "--concurrency=1", **CELERY)
    api = campus.serve()
    site = api.site()
    site.report(building.survey())
    site.calibrate()
    assert api.call("GET", "/health/ready") == {"tracking": True}
    [queues] = json.loads(campus.output(*APP, "inspect", "active_queues", "--json", "-t5", **CELERY)).values()
    assert {queue["name"] for queue in queues} == {"calibration", "walk"}

    events, stop = task_events(campus.settings["broker_url"])
    campus.cleanup.callback(stop)
    campus.output(*APP, "control", "enable_events", "-t3", **CELERY)
    assert api.wait(api.site().start_calibration())["status"] == "failed"
    [failure] = eventually(lambda: [event for event in events if event["type"] == "task-failed"])
    assert "no report says where" in failure["exception"]


def test_a_machine_can_take_only_walks(campus):
    campus.start("worker", "--calibrations", 0)
    api = campus.serve()
    calibration, site = api.site().start_calibration(), api.site()
    assert api.wait(site.post("walks", walk()).json()["job"])["status"] == "succeeded"
    assert api.job(calibration)["status"] == "queued"


@pytest.mark.parametrize("fault", ["an unknown signer", "another host's name"])
def test_worker_and_api_both_refuse_a_certificate_that_does_not_verify(campus, secured, fault):
    assert campus.run("worker", "--check").returncode == 0
    trusted = campus.settings["broker_url"]
    campus.settings["broker_url"] = (
        secured[0] if fault == "an unknown signer" else trusted.replace("127.0.0.1", "localhost")
    )
    assert "certificate verify failed" in campus.run("worker", "--check").stderr
    api = campus.serve()
    eventually(lambda: not api.call("GET", "/health/ready")["tracking"])
