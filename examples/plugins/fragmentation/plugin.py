"""After weeks of jobs, a node's free memory may lie in pieces too small for huge pages, and its ranks run slower
than the others. Compacting (`echo 1 > /proc/sys/vm/compact_memory`) or a reboot mends that."""

import os
from collections import Counter

from drover import Parameter, Sensor

PAGE_BYTES = os.sysconf("SC_PAGE_SIZE")


class Fragmentation(Sensor):
    """Warns when a NUMA node's free memory is too fragmented for huge pages."""

    produces = ["metric.fragmentation", "check.fragmentation"]
    every = "1m"
    parameters = {
        "block": Parameter("2M", type="size", help="The size of a huge page"),
        "min_percent": Parameter(10.0, min=0, max=100, help="Of free memory, in blocks of at least that size"),
        "min_free": Parameter("2G", type="size", min=1, help="A NUMA node with less free is busy, and is not judged"),
        "file": "/proc/buddyinfo",
    }

    def sample(self):
        free, whole = self.read_free_memory()
        percent = {numa: 100 * whole[numa] / free[numa] for numa in free if free[numa]}
        self.metric(
            "fragmentation",
            instances={numa: {"free_bytes": free[numa], "whole_percent": percent.get(numa)} for numa in free},
        )
        faults = [
            f"{numa} has only {percent[numa]:.1f}% of its free memory in blocks that fit a huge page"
            for numa in sorted(percent)
            if free[numa] >= self.config["min_free"] and percent[numa] < self.config["min_percent"]
        ]
        if not free:
            self.check("fragmentation", "unknown", f"{self.config['file']} lists no memory")
        elif faults:
            self.check("fragmentation", "warning", "; ".join(faults))
        else:
            self.check("fragmentation", "ok", "free memory is not fragmented")

    def read_free_memory(self):
        """For each NUMA node: its free bytes, and those of them in large blocks."""
        free, whole = Counter(), Counter()
        with open(self.config["file"]) as file:
            # "Node 0, zone Normal 212 88 ...": the free blocks of 1 page, of 2, of 4 and so on.
            for words in map(str.split, file):
                for order, blocks in enumerate(words[4:]):
                    numa = "node" + words[1].rstrip(",")
                    size = PAGE_BYTES << order
                    free[numa] += int(blocks) * size
                    if size >= self.config["block"]:
                        whole[numa] += int(blocks) * size
        return free, whole


Fragmentation.run()
