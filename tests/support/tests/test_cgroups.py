import sys
import time

from support.cgroups import Cgroup
from support.environment import MIB


def holding(mebibytes):
    return [sys.executable, "-c", f"import time; held = b'x' * {mebibytes * MIB}; time.sleep(0.3)"]


def test_peaks_are_the_commands_own():
    with Cgroup(memory=128 * MIB) as cgroup:
        large, small = cgroup.run(holding(64)), cgroup.run(["true"])
    assert (large.returncode, large.oom_kills) == (0, 0)
    assert 64 * MIB < large.peak_anon <= large.peak_rss < 96 * MIB
    assert small.peak_rss < 8 * MIB
    assert not cgroup.path.exists()


def test_passing_the_limit_is_an_oom_kill():
    with Cgroup(memory=32 * MIB) as cgroup:
        result = cgroup.run(holding(64))
    assert (result.returncode, result.oom_kills) == (137, 1)


def test_a_cpu_limit_slows_the_command():
    spin = [sys.executable, "-c", "import time\nwhile time.process_time() < 0.2: pass"]
    start = time.monotonic()
    with Cgroup(cpus=0.2) as cgroup:
        assert cgroup.run(spin).returncode == 0
    assert time.monotonic() - start > 0.7
