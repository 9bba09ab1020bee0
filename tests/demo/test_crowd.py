import numpy as np

from app.demo import sites
from app.demo.crowd import Crowd
from app.simulation.radio import Radio
from hereabouts import Client
from tests.support.api import ADMIN_KEY


def test_people_who_get_no_answer_still_count_in_the_true_error(sqlite_api):
    rng = np.random.default_rng(0)
    radio = Radio(rng)
    crowd = Crowd(radio, rng)
    with Client(sqlite_api.url, ADMIN_KEY) as client:
        sites.create(client, radio, rng)
        sites.put_to_work(client, radio, rng)
        for _ in range(2):  # no known access point is left
            crowd.replace_access_points()
        crowd.step(client)
    [step] = crowd.errors
    assert step.never_updated_m > 5
