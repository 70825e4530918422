from contextlib import ExitStack

import hypothesis
import pytest

from tests.running_suite import RunningSuite

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


def _folder(path, config):
    return path.relative_to(config.rootpath / "tests").parts[0]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Tests that share a running suite, or a file, stay together in one pytest process."""
    for item in items:
        shares_suite = "_suites" in item.fixturenames
        group = _folder(item.path, config) + ("" if shares_suite else f"-{item.path.stem}")
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture(scope="session")
def _suites(tmp_path_factory):
    running = {}
    with ExitStack() as stack:

        def suite_of(service):
            if service not in running:
                folder = tmp_path_factory.mktemp("suite")
                running[service] = stack.enter_context(RunningSuite(folder, service, workers=1))
            return running[service]

        yield suite_of


@pytest.fixture(scope="module")
def suite(request, _suites):
    """A running suite with one worker and the service that the test's folder is named after."""
    folder = _folder(request.path, request.config)
    return _suites({"platform": "toy", "whole": "hair,face3d,matti,cleft"}.get(folder, folder))


@pytest.fixture(scope="module")
def api(suite):
    """An httpx client for that suite, with the admin key."""
    return suite.api
