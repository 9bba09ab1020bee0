import numpy as np

from app.demo import sites
from app.demo.tags import Tags
from app.simulation.office import ROOMS
from hereabouts import Client
from tests.support.api import ADMIN_KEY


def test_every_receiver_hears_a_tag_that_is_not_enrolled(sqlite_api):
    site, tags = sqlite_api.site(id=sites.TAG_SITE), Tags(np.random.default_rng(1))
    with Client(sqlite_api.url, ADMIN_KEY) as client:
        tags.put_to_work(client)
        for receiver in client.equipment(site.id):
            client.start_listening(site.id, receiver.id)
            for _ in range(2):
                tags.step(client, 1)
            assert any(each.tag is None for each in client.listening(site.id).heard)
        assert [each.state for each in client.receivers(site.id)] == ["online"] * len(ROOMS)
