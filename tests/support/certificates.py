"""A certificate authority of the tests' own."""

from types import SimpleNamespace

import trustme


def certificates(folder, *names):
    """The files of an authority, and of a certificate for `names` that it signed."""
    authority = trustme.CA()
    issued = authority.issue_cert(*names)
    files = SimpleNamespace(ca=folder / "ca.pem", cert=folder / "cert.pem", key=folder / "key.pem")
    authority.cert_pem.write_to_path(files.ca)
    issued.cert_chain_pems[0].write_to_path(files.cert)
    issued.private_key_pem.write_to_path(files.key)
    return files
