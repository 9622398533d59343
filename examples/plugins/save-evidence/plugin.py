"""A reboot mends the node and destroys what would have told why it failed. Put this step before it:

    repair: [{ plugin: save-evidence, deadline: 1m }, reboot]

It only reads. On a diskless node, set `folder` to a shared one."""

import gzip
import os
import shlex
import time
from datetime import datetime, timezone

from drover import CommandError, Effector, Parameter

COMMANDS = [
    "dmesg -T",
    "ps -eo pid,ppid,user,stat,wchan:32,etime,pcpu,rss,comm",
    "cat /proc/loadavg /proc/meminfo /proc/mounts",
    "ip -s address",
    "journalctl --no-pager -b -n 2000",
]


class SaveEvidence(Effector):
    """Saves the kernel's log and the state of the node, before a reboot destroys them."""

    produces = ["event.evidence.saved"]
    urgent = True
    parameters = {
        "folder": Parameter("", help="Each node makes a folder in it. Default: the plugin's state folder"),
        "commands": Parameter(COMMANDS, help="Each is split into words, and no shell reads it"),
        "keep": Parameter(10, min=1, help="Reports for each node"),
    }

    def perform(self, request):
        folder = os.path.join(self.config["folder"] or self.state_dir, self.address.node)
        os.makedirs(folder, mode=0o700, exist_ok=True)
        path = os.path.join(folder, f"evidence-{datetime.now(timezone.utc):%Y%m%dT%H%M%S.%f}Z.txt.gz")
        commands = self.config["commands"]
        due = time.monotonic() + 0.8 * request.deadline
        failed = 0
        with gzip.open(path, "xt", encoding="utf-8") as report:
            report.write(f"{self.address.node}: {request.check}: {request.message}\n")
            for done, line in enumerate(commands):
                # On a sick node any command may hang. Each gets its share, so that the rest still run.
                share = max(0, due - time.monotonic()) / (len(commands) - done)
                try:
                    output = self.command(shlex.split(line), timeout=share).stdout
                except CommandError as error:
                    output = f"FAILED: {error}\n"
                    failed += 1
                report.write(f"\n$ {line}\n{output}")
        self.prune(folder)
        result = f"saved the output of {len(commands) - failed} of {len(commands)} commands in {path}"
        self.event("evidence.saved", result, check=request.check)
        return result

    def prune(self, folder):
        reports = [name for name in os.listdir(folder) if name.startswith("evidence-") and name.endswith(".txt.gz")]
        for name in sorted(reports)[: -self.config["keep"]]:
            os.remove(os.path.join(folder, name))


SaveEvidence.run()
