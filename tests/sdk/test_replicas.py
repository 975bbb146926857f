from pathlib import Path

import pytest
from pods.launching import LAYOUTS, job

pytestmark = pytest.mark.xdist_group("sdk hosts")
SOURCE = Path(__file__).with_name("replicas.cpp")


def built(sdk, folder):
    return sdk.compile(SOURCE, cwd=folder, libraries=["poplar", "gcl"])


@pytest.fixture(scope="module")
def alone(sdk, tmp_path_factory):
    program = built(sdk, tmp_path_factory.mktemp("replicas"))
    return program, sdk.execute([program]).stdout


def test_replicas_and_collectives(sanitized_sdk, tmp_path):
    options = {"IPUSIM_OPTIONS": '{"sanitize": true, "profile": "run.profile"}'}
    *lines, last = sanitized_sdk.execute(
        [built(sanitized_sdk, tmp_path)], cwd=tmp_path, env=options
    ).stdout.splitlines()
    assert sorted(lines) == [f"{each}={each}" for each in range(6)] and (tmp_path / "run.profile").exists()
    means = [sum(1 / (99 * replica + at) for replica in range(6)) / 6 for at in (1, 99)]
    assert list(map(float, last.split()[:2])) == pytest.approx(means)


@pytest.mark.parametrize(("ranks", "over_tcp"), LAYOUTS)
def test_ranks_give_the_same_bits_and_cycles(sdk, alone, ranks, over_tcp):
    program, printed = alone
    assert sdk.execute(job(ranks, [program], over_tcp)).stdout == printed
