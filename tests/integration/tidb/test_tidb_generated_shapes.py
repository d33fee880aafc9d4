"""On any schema, a TiDB survives Headroom with a tenth more memory than MySQL's clients need."""

import pytest

from support.data.shapes import generate, seeds
from support.trial import TidbTrial

pytestmark = pytest.mark.memory


@pytest.mark.parametrize("seed", seeds(in_full=20))
def test_a_tenth_more_than_the_control_is_enough(build, seed, tmp_path):
    shape = generate(seed, "tidb")
    print(f"\n{build}, seed {seed}: {shape}")
    with TidbTrial(build, shape, tmp_path) as trial:
        faults = trial.faults_at_a_tenth_more()
    assert not faults, "\n".join(faults)
