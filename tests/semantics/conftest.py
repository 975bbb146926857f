import numpy as np
import pytest

from ipusim.machine.translate.translations import Translations


@pytest.fixture(autouse=True)
def keep_speculating(monkeypatch):
    """Each rare input must meet the guards of the fast code, so that code is never replaced."""

    def keep(translations, number):
        translations._storage.chip["regions"][number]["bail_limit"] = 2**32 - 1

    monkeypatch.setattr(Translations, "make_precise", keep)


@pytest.fixture(autouse=True)
def quiet_floating_point():
    """The tests compute with infinities and NaNs on purpose."""
    with np.errstate(all="ignore"):
        yield
