"""On any schema, a server survives Headroom with a tenth more memory than its own clients need.

HEADROOM_FIRST_SEED moves the range of seeds, to judge a model on others than it was tuned on.
"""

import pytest

from support.data.shapes import generate, seeds
from support.trial import Trial

pytestmark = pytest.mark.memory


# On a small MariaDB a tenth is 8 MiB, and two runs differ by half of that. These leave more.
@pytest.mark.parametrize("seed", seeds(in_full=100, by_default=(3010, 3016)))
def test_a_tenth_more_than_the_control_is_enough(flavor, seed, tmp_path):
    shape = generate(seed, flavor.name)
    print(f"\n{flavor}, seed {seed}: {shape}")
    with Trial(flavor, shape, tmp_path) as trial:
        faults = trial.faults_at_a_tenth_more()
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("seed", seeds(in_full=20))
def test_a_tenth_more_is_enough_for_the_controls_own_file(flavor, seed, tmp_path):
    shape = generate(seed, flavor.name)
    print(f"\n{flavor}, seed {seed}: {shape}")
    with Trial(flavor, shape, tmp_path) as trial:
        fault = trial.fault_of_the_script()
    assert not fault, fault
