"""Importing and serving a real mall's floor, and copies of it as more floors: `python -m benchmarks.maps FOLDER`."""

import json
import sys
import tarfile
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from app.formats.maps.options import MapOptions
from app.services import sites
from app.services.maps import map_import, site_map
from app.services.site import Site
from app.settings import Settings
from app.storage import sites as stored_sites
from app.storage.database import Database
from app.storage.migrate import migrate
from benchmarks.markdown import print_table
from hereabouts.wire.sites import NewSite


def cpu_time(work: Callable[[], object]) -> str:
    started = time.process_time()
    work()
    return f"{1_000 * (time.process_time() - started):,.0f} ms"


def measure(features: list[dict], floors: int) -> list[str]:
    stacked = [each | {"properties": each["properties"] | {"floor": n}} for n in range(floors) for each in features]
    data = json.dumps({"type": "FeatureCollection", "features": stacked}).encode()
    with tempfile.TemporaryDirectory() as folder, closing(Database.of(Settings(data_dir=Path(folder)))) as database:
        migrate(database)
        sites.create(database, NewSite(id="mall"))

        def site() -> Site:
            with database.read() as connection:
                return Site.of(connection, stored_sites.every(connection)[0])

        def import_map(dry_run: bool = False) -> None:
            map_import.import_map(database, site(), data, MapOptions(), None, dry_run)

        tracemalloc.start()
        import_map(dry_run=True)
        megabytes = tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()
        imports, drawn = [cpu_time(import_map) for _ in range(2)], site()
        reads = [cpu_time(lambda: site_map.encoded(database, drawn, None)) for _ in range(2)]
    return [f"{len(stacked) - floors:,}", f"{len(data) / 2**20:.1f} MB", *imports, f"{megabytes:.0f} MB", *reads]


def main() -> None:
    with tarfile.open(Path(sys.argv[1]) / "mall.tar.xz") as archive:
        features = json.load(archive.extractfile("mall/geojson_map.json"))["features"]
    measure(features, 1)  # loads the libraries
    headings = ["Zones", "File", "Import", "Import again", "Peak memory", "First read", "Later reads"]
    print_table(headings, (measure(features, floors) for floors in (1, 10, 50)))


if __name__ == "__main__":
    main()
