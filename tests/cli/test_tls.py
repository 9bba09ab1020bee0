import asyncio
import socket
import ssl

import pytest
import trustme

from app.cli import tls
from hereabouts import AsyncClient, Client
from hereabouts.errors import InvalidInputError, UnavailableError
from tests.support.api import ADMIN_KEY
from tests.support.certificates import certificates
from tests.support.servers import eventually, free_port


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_https_is_trusted_by_this_machines_commands_and_by_whoever_names_the_authority(commands, monkeypatch):
    files, port = certificates(commands.folder, "localhost"), free_port()
    server = commands.start("serve", "--port", port, "--tls-cert", files.cert, "--tls-key", files.key)
    url, trusting = f"https://localhost:{port}", ssl.create_default_context(cafile=files.ca)
    eventually(lambda: is_listening(port))
    commands.output("serve", "--check")
    del commands.settings["admin_key"]
    commands.output("sites", "create", "home")

    async def sites():
        async with AsyncClient(url, ADMIN_KEY, trusting) as client:
            return await client.sites()

    assert [site.id for site in asyncio.run(sites())] == ["home"]
    with Client(url, ADMIN_KEY) as stranger, pytest.raises(UnavailableError, match="SSL_CERT_FILE"):
        stranger.sites()
    monkeypatch.setenv("SSL_CERT_FILE", str(files.ca))
    with Client(url, ADMIN_KEY) as client:
        assert [site.id for site in client.sites()] == ["home"]
    with Client(f"https://127.0.0.1:{port}", ADMIN_KEY) as misnamed, pytest.raises(UnavailableError, match="mismatch"):
        misnamed.sites()

    commands.kill(server)
    assert "no answer" in commands.run("serve", "--check").stderr


def test_an_unreadable_authority_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "missing.pem"))
    with pytest.raises(InvalidInputError, match="SSL_CERT_FILE"):
        Client("https://localhost", "key")


def test_files_that_cannot_serve_are_refused_with_the_reason(tmp_path):
    files, other = certificates(tmp_path, "localhost"), tmp_path / "other.pem"
    trustme.CA().private_key_pem.write_to_path(other)
    for chain, private_key, cause in [
        (None, files.key, "needs --tls-cert"),
        (files.cert, None, "private key in PEM"),
        (files.key, files.cert, "certificates in PEM"),
        (files.cert, other, "not the key"),
        (tmp_path / "missing.pem", files.key, "No such file"),
    ]:
        with pytest.raises(InvalidInputError, match=cause):
            tls.checked(chain, private_key)


def test_one_file_may_hold_the_key_and_the_chain(tmp_path):
    files, both = certificates(tmp_path, "localhost"), tmp_path / "both.pem"
    both.write_text(files.key.read_text() + files.cert.read_text() + files.ca.read_text())
    assert tls.checked(both, None).certificate == files.cert.read_text().strip()
