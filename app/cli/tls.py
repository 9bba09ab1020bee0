"""The certificate with which `serve` speaks HTTPS."""

import re
import ssl
from pathlib import Path
from typing import NamedTuple

from hereabouts.errors import InvalidInputError

_PEM = re.compile(r"-----BEGIN CERTIFICATE-----.+?-----END CERTIFICATE-----", re.DOTALL)


class Tls(NamedTuple):
    chain: Path
    private_key: Path | None  # None where the chain's file holds it too
    certificate: str  # the server's own


def checked(chain: Path | None, private_key: Path | None) -> Tls | None:
    """Tries the files before anything has started."""
    if chain is None:
        if private_key:
            raise InvalidInputError("--tls-key needs --tls-cert")
        return None
    try:
        # With no password given, OpenSSL would stop to ask for one.
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(chain, private_key, password="")
        return Tls(chain, private_key, _PEM.findall(chain.read_text("latin-1"))[0])
    except ssl.SSLError as error:
        if error.reason == "KEY_VALUES_MISMATCH":
            raise InvalidInputError("--tls-key is not the key of the first certificate in --tls-cert") from None
        raise InvalidInputError(
            "--tls-cert takes certificates in PEM, and --tls-key their private key in PEM, with no passphrase"
        ) from None
    except OSError as error:
        raise InvalidInputError(f"cannot read --tls-cert or --tls-key: {error.strerror}") from None
