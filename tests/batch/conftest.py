import pytest


@pytest.fixture
def dask():
    from distributed import Client

    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    with Client(dashboard_address=None, **options) as client:
        yield client.get_executor()
