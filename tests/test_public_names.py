"""The package's names load lazily, so nothing else shows that each can be reached."""

import subprocess
import sys


def test_every_public_name_loads_in_a_fresh_process():
    script = "import doa_sbl as ds; ds.risks.sure_z; [getattr(ds, name) for name in ds.__all__]"
    subprocess.run([sys.executable, "-c", script], check=True)
