import os
import re
import subprocess
import unittest
from pathlib import Path

from command import HLORUN, TESTDATA

ROOT = TESTDATA.parent


class Manual(unittest.TestCase):
    maxDiff = None

    def test_the_walk_through_shows_real_output(self):
        page = (ROOT / "docs/architecture.md").read_text()
        examples = re.findall(r"```console\n\$ (.*)\n((?:.*\n)*?)```", page)
        self.assertGreaterEqual(len(examples), 3)
        path = f"{Path(HLORUN).parent}:{os.environ['PATH']}"
        for command, shown in examples:
            done = subprocess.run(
                ["sh", "-c", command],
                cwd=ROOT,
                env={**os.environ, "PATH": path},
                capture_output=True,
                text=True,
                check=True,
            )
            self.assertEqual(done.stdout, shown, command)
