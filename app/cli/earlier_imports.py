"""What `hereabouts import` does about an earlier import of the same scans."""

import gzip
import io
import sys
from typing import TYPE_CHECKING

import msgspec
import typer

from app.cli.confirming import confirm_if_costly
from hereabouts import Client
from hereabouts.cli.output import warn
from hereabouts.errors import NotFoundError, TooLargeError
from hereabouts.wire.batches import Batch
from hereabouts.wire.fields import MAX_BODY_BYTES
from hereabouts.wire.imports import Earlier, EarlierImports, ImportSummary

if TYPE_CHECKING:
    from app.formats.whole_file import WholeFile


def to_replace(
    client: Client, site: str, files: list["WholeFile"], answer: Earlier | None, may_ask: bool
) -> list[Batch]:
    """A person is asked, and a script has to say."""
    if answer == "keep":
        return []
    try:
        each_file = [client.earlier_imports(site, scans) for file in files if (scans := file.first_scans())]
    except NotFoundError:  # this import is to create the site
        return []
    distinct = {earlier.id: earlier for each in each_file for earlier in each.batches}
    found = EarlierImports(list(distinct.values()), any(each.would_double for each in each_file))
    if found.would_double and answer is None and may_ask and sys.stdin.isatty():
        warn(found.finding)
        answer = "replace" if typer.confirm("Replace it? No keeps both", default=None, err=True) else "keep"
    return found.to_replace(answer)


def replace_them(
    client: Client, site: str, source: str, files: list["WholeFile"], replaced: list[Batch], partial: bool, yes: bool
) -> ImportSummary:
    """All scans go in one request, so that the service can do all of it or none."""
    from app.formats.source import MAX_UPLOAD_BYTES

    packed = io.BytesIO()
    with gzip.GzipFile(fileobj=packed, mode="wb", compresslevel=6) as lines:
        for lot in (lot for file in files for lot in file):
            lines.write(msgspec.json.Encoder().encode_lines(lot if isinstance(lot, list) else [lot]))
            lines.flush()
            if lines.tell() > MAX_UPLOAD_BYTES or packed.tell() >= MAX_BODY_BYTES:
                raise TooLargeError(
                    "that is too much to replace in one step. Take back the earlier import, and then import: "
                    f"hereabouts reports delete --site {site} --batch {replaced[0].id}"
                )
    upload = site, packed.getvalue(), source, [each.id for each in replaced], partial
    confirm_if_costly(client.preview_import(*upload).warnings, yes)
    return client.import_file(*upload)
