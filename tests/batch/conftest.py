import pytest


@pytest.fixture
def dask():
    from distributed import Client

    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    # Free ports, so that tests can run side by side.
    with Client(dashboard_address="127.0.0.1:0", scheduler_port=0, **options) as client:
        yield client.get_executor()
