import pytest

from harness.site import Reader, Site, chromium


# Playwright holds an event loop while it is open, and other modules run commands that need their own.
@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def site(scene, browser):
    site = Site(scene, browser)
    yield site
    site.close()


@pytest.fixture(params=[("en", 1280), ("zh", 390)], ids=["desktop-en", "phone-zh"])
def arrive(request, site):
    """Starts the server, and returns a reader."""
    return lambda: Reader(site.start(), *request.param)
