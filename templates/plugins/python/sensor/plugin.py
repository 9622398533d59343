import os

from drover import Sensor


class FileCount(Sensor):
    """Counts the files in a folder, and fails when there are too many."""

    produces = ["metric.my_plugin", "check.my-plugin"]
    parameters = {"path": "/tmp", "limit": 100000}

    def sample(self) -> None:
        count = len(os.listdir(self.config["path"]))
        self.metric("my_plugin", count=count)
        self.check("my-plugin", count <= self.config["limit"], f"{count} files in {self.config['path']}")


FileCount.run()
