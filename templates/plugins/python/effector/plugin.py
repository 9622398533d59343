import os

from drover import Effector, Parameter, Request


class RemoveLock(Effector):
    """Removes a lock file that a service has left behind."""

    parameters = {"path": Parameter(type="text", help="The lock file")}

    def perform(self, request: Request) -> str:
        os.remove(self.config["path"])
        return f"removed {self.config['path']} for the check {request.check}"


RemoveLock.run()
