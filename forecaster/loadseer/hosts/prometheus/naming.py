"""When two names or addresses are those of one machine."""

import ipaddress
import re
from collections.abc import Iterable
from itertools import combinations

_NOBODYS = ("", "localhost")
# Kubernetes on AWS names a node after its region, whichever domain the kernel has been given.
_AWS_REGION = ".compute.internal"
_AWS_NAME = re.compile(r"ip(-\d+){4}|i-[0-9a-f]+")


def address_of(instance: str) -> str:
    """
    >>> [address_of(instance) for instance in ("db:9100", "[::1]:9100", "db")]
    ['db', '[::1]', 'db']
    """
    return re.sub(r":\d+$", "", instance)


def ip_of(address: str) -> str:
    """In one spelling, or empty for a name.

    >>> [ip_of(address) for address in ("[FD00:0::7]", "10.0.0.7", "db")]
    ['fd00::7', '10.0.0.7', '']
    """
    try:
        return str(ipaddress.ip_address(address.strip("[]")))
    except ValueError:
        return ""


def short_name(name: str) -> str:
    """Without case or domain. Empty if that tells no machine from another."""
    short = name.lower().partition(".")[0]
    return "" if short in _NOBODYS or short.isdigit() else short


def domains_agree(names: Iterable[str]) -> bool:
    """For names with one short name. A domain may be missing or cut short, but not different.

    >>> domains_agree(["db", "DB.east", "db.east.example"]), domains_agree(["db.east", "db.west"])
    (True, False)
    """
    whole = sorted({name.lower().rstrip(".").removesuffix(".localdomain") for name in names})
    return all(
        f"{other}.".startswith(f"{one}.") or _is_renamed_by_aws(one, other)
        for one, other in combinations(whole, 2)
    )


def _is_renamed_by_aws(one: str, other: str) -> bool:
    is_of_aws = _AWS_NAME.fullmatch(short_name(one)) is not None
    return is_of_aws and one.endswith(_AWS_REGION) != other.endswith(_AWS_REGION)
