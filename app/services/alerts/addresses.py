"""Which addresses a webhook may have. Private ones are allowed, since most receivers are in the same building."""

from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from pydantic import HttpUrl

from hereabouts.errors import InvalidInputError

# Clouds hand out credentials at link-local addresses, and Alibaba's, Azure's, Amazon's and Google's at these as well.
_METADATA = [*map(ip_network, ("100.100.100.200", "168.63.129.16", "fd00:ec2::/32", "fd20:ce::254"))]
_NAT64 = ip_network("64:ff9b::/96")


def checked_url(text: str) -> str:
    """As a browser would spell it. A name is looked up, and its addresses are checked, for each delivery."""
    try:
        url = HttpUrl(text)
    except ValueError:
        raise InvalidInputError("the `url` must look like https://host/path or http://host:port/path") from None
    with suppress(ValueError):  # it is a name
        check_address((url.host or "").strip("[]"))
    return str(url)


def check_address(text: str) -> None:
    address: IPv4Address | IPv6Address = ip_address(text.partition("%")[0])
    if isinstance(address, IPv6Address):
        translated = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or translated or address
    if address.is_link_local or any(address in network for network in _METADATA):
        raise InvalidInputError("the address is link-local or a cloud's metadata service, to which nothing is sent")
    if address.is_multicast or address.is_unspecified:
        raise InvalidInputError("the address is not that of one host")
