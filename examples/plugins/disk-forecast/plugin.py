"""A limit on use tells of a full disk when it is nearly too late. This tells hours before, from the rate of growth.
It reads what the built-in sensor has measured, so it touches no disk. It runs on nodes, or on the head for all."""

from collections import defaultdict, deque, namedtuple

from drover import Analyzer, Parameter

POINTS_IN_WINDOW = 20

Point = namedtuple("Point", "time free")


class DiskForecast(Analyzer):
    """Warns of a file system that will soon be full at its present rate."""

    consumes = ["metric.filesystem"]
    produces = ["check.disk-forecast"]
    parameters = {
        "horizon": Parameter("6h", type="duration", help="Warn if it will be full sooner than this"),
        "window": Parameter("30m", type="duration", min="1m", help="How long it must have been growing"),
        "ignore": Parameter(["/dev/shm"], help="Mount points"),
    }

    def start(self):
        self.history = defaultdict(dict)  # node -> mount -> points, the oldest first
        self.heard = set()

    def consume(self, message):
        known = self.history[message.node]
        self.history[message.node] = {
            mount: self.add(known.get(mount, deque()), Point(message.time, values["free_bytes"]))
            for mount, values in message.instances.items()
            if "free_bytes" in values and mount not in self.config["ignore"]
        }
        self.heard.add(message.node)

    def add(self, points, point):
        """Keeps points that are evenly spaced over the window, and the newest."""
        window = self.config["window"]
        if points and not 0 <= point.time - points[-1].time <= window:
            points.clear()  # The clock was set, or the node was away.
        if len(points) > 1 and points[-1].time - points[-2].time < window / POINTS_IN_WINDOW:
            points.pop()
        points.append(point)
        while len(points) > 3 and point.time - points[1].time >= window:
            points.popleft()
        return points

    def conclude(self):
        # A node that has fallen silent gets no verdict, so its check becomes unknown.
        for node in sorted(self.heard):
            left = {mount: self.seconds_left(points) for mount, points in self.history[node].items()}
            soon = [
                f"{mount} will be full in about {seconds / 60:.0f} min"
                for mount, seconds in sorted(left.items())
                if seconds < self.config["horizon"]
            ]
            self.check("disk-forecast", "warning" if soon else "ok", "; ".join(soon) or "none is filling", node=node)
        self.heard.clear()

    def seconds_left(self, points):
        if len(points) < 3 or points[-1].time - points[0].time < self.config["window"]:
            return float("inf")
        # The slower half of the window counts, so that one large file is not taken for a trend.
        middle = points[len(points) // 2]
        rate = min(growth(points[0], middle), growth(middle, points[-1]))
        return points[-1].free / rate if rate > 0 else float("inf")


def growth(earlier, later):
    """In bytes a second."""
    return (earlier.free - later.free) / max(later.time - earlier.time, 1)


DiskForecast.run()
