"""What the examples' own test.yaml cannot show, and that they run under this Python."""

import gzip
import importlib.util
import os

from support import SDK, Case

from drover.testing import Stand


def example(folder, name):
    path = os.path.join(SDK, "..", "examples", "plugins", folder, "plugin.py")
    spec = importlib.util.spec_from_file_location("example", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return getattr(module, name)


class ExamplesTest(Case):
    def test_fragmentation_reads_this_kernel(self):
        with Stand(example("fragmentation", "Fragmentation"), {"min_percent": 0}) as stand:
            stand.sample()
            self.assertGreater(stand.last("metric.fragmentation")["instances"]["node0"]["free_bytes"], 0)
            self.assertEqual(stand.last("check.fragmentation")["status"], "ok")

    def test_disk_forecast_gives_the_time_left_from_a_bounded_history(self):
        with Stand(example("disk-forecast", "DiskForecast")) as stand:
            for second in range(0, 7201, 10):
                free = {"free_bytes": (10800 - second) * 1000}
                stand.send("metric.filesystem", {"instances": {"/var": free, "/dev/shm": free}})
                stand.advance(10)
            stand.conclude()
            stand.conclude()
            verdict = {"status": "warning", "message": "/var will be full in about 60 min", "node": "n1"}
            self.assertEqual(stand.payloads("check"), [verdict])
            self.assertLessEqual(len(stand.plugin.history["n1"]["/var"]), 23)

    def test_save_evidence_goes_on_after_a_command_that_hangs(self):
        config = {"folder": self.dir, "commands": ["sleep 600", *["echo '$HOME; two'"] * 19]}
        with Stand(example("save-evidence", "SaveEvidence"), config) as stand:
            path = stand.perform("disk", "is full", deadline=10).split()[-1]
        with gzip.open(path, "rt", encoding="utf-8") as file:
            report = file.read()
        self.assertRegex(report, r"^n1: disk: is full\n\n\$ sleep 600\nFAILED: sleep did not end")
        self.assertTrue(report.endswith("\n$HOME; two\n"))
