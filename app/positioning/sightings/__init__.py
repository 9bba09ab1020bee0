"""From what fixed receivers hear of one tag to its scans."""
