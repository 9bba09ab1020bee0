from tests.web.browser import chromium, page, phone
from tests.web.past import abroad

__all__ = ["abroad", "chromium", "page", "phone"]
