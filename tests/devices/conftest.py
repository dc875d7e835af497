import pytest

from tests.support.devices import Recording, registered


@pytest.fixture
def toy():
    """The backend of the device "toy", whose operators run on the CPU."""
    with registered("toy", Recording()) as backend:
        yield backend


@pytest.fixture
def strict():
    """The backend of a device "toy" on which the CPU fallback is an error."""
    with registered("toy", Recording(), fallback="error") as backend:
        yield backend
