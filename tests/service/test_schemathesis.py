import subprocess
import sys
from pathlib import Path

from tests.support.api import ADMIN_KEY


def test_no_generated_request_gets_a_server_error(api, tmp_path):
    site = api.surveyed_site(origin={"lat": 0, "lon": 0})
    (tmp_path / "schemathesis.toml").write_text(f'[parameters]\n"path.site" = "{site.id}"\n')
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{api.url}/openapi.json"]
    command += ["--header", f"Authorization: Bearer {ADMIN_KEY}", "--checks", "not_a_server_error"]
    command += ["--phases", "examples,fuzzing", "--max-examples", "10", "--seed", "1", "--suppress-health-check", "all"]
    # The streams never end. The others would leave no site, keep retraining it, or post to a made-up address.
    for operation in ("stream_events", "stream_own_events", "delete_site", "calibrate", "try_webhook"):
        command += ["--exclude-operation-id", operation]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-5000:]
