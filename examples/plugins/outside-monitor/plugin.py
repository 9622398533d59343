"""Puts figures from any monitor that answers in JSON into this site's ads, where jobs' Requirements and Rank read them.
It runs on the head. `CarbonIntensity=data.0.intensity` gives other.CarbonIntensity from that path in the answer."""

import json
from urllib.request import urlopen

from drover import Failure, Parameter, Sensor

TIMEOUT_SECONDS = 10
MAX_BYTES = 1 << 20


class OutsideMonitor(Sensor):
    """Adds attributes from an outside monitor to the site's ads."""

    produces = ["custom.attributes"]
    every = "1m"
    parameters = {
        "url": Parameter("", help="Answers in JSON. Nothing is asked until it is set"),
        "attributes": Parameter(["CarbonIntensity=intensity"], help="NAME=PATH, with dots between a path's parts"),
        "queue": Parameter("", help="Only for this queue"),
        "lasting": Parameter("5m", type="duration", help="How long a value stands once the monitor is silent"),
    }

    def sample(self):
        if not self.config["url"]:
            return
        answer = self.ask(self.config["url"])
        paths = [entry.partition("=") for entry in self.config["attributes"]]
        values = {name.strip(): find(answer, path.strip()) for name, _, path in paths}
        self.custom("attributes", values=values, queue=self.config["queue"] or None, lasting=self.config["lasting"])

    def ask(self, url):
        try:
            with urlopen(url, timeout=TIMEOUT_SECONDS) as answer:
                return json.loads(answer.read(MAX_BYTES).decode("utf-8-sig"))
        except (OSError, ValueError) as error:
            raise Failure(f"the monitor cannot be read: {error}") from error


def find(answer, path):
    """None, which takes the attribute back, where the answer has no plain value there."""
    for part in path.split("."):
        try:
            answer = answer[int(part) if isinstance(answer, list) else part]
        except (LookupError, TypeError, ValueError):
            return None
    return answer if isinstance(answer, (bool, int, float, str)) else None


OutsideMonitor.run()
