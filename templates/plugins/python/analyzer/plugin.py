from drover import Analyzer, Message


class HighLoad(Analyzer):
    """Tells once when a node's load rises above a limit."""

    consumes = ["metric.load"]
    produces = ["event.my-plugin"]
    parameters = {"limit": 100.0}

    def start(self) -> None:
        self.was_high: "dict[str, bool]" = {}

    def consume(self, message: Message) -> None:
        load = message.values["one"]
        high = load > self.config["limit"]
        if high and not self.was_high.get(message.node):
            self.event("my-plugin", f"the load is {load:.1f}", "warning", node=message.node)
        self.was_high[message.node] = high


HighLoad.run()
