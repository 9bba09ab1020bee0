"""Options that many commands have, written once. What they come to is passed as a command's first arguments."""

import inspect
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import wraps
from typing import Any

from hereabouts import Client
from hereabouts.cli.connection import DataDir, Key, SiteOption, Url, chosen_site, connect

Command = Callable[..., None]


def with_options(
    providing: Callable[..., AbstractContextManager[tuple[object, ...]]], arguments: int, only: Collection[str] = ()
) -> Callable[[Command], Command]:
    """The options are the parameters of `providing`, or `only` some. The innermost decorator's arguments are first."""
    shared = [each for name, each in inspect.signature(providing).parameters.items() if name in only or not only]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(*further: object, **given: Any) -> None:
            with providing(**{each.name: given.pop(each.name) for each in shared}) as provided:
                command(*provided, *further, **given)

        parameters = [*list(inspect.signature(command).parameters.values())[arguments:], *shared]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


@contextmanager
def _client(url: Url = None, key: Key = None, data_dir: DataDir = None) -> Iterator[tuple[Client]]:
    with connect(url, key, data_dir) as client:
        yield (client,)


@contextmanager
def _client_and_site(
    site: SiteOption = None, url: Url = None, key: Key = None, data_dir: DataDir = None
) -> Iterator[tuple[Client, str]]:
    with connect(url, key, data_dir) as client:
        yield client, chosen_site(client, site)


connected = with_options(_client, arguments=1)
in_a_site = with_options(_client_and_site, arguments=2)
