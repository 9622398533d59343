"""Publishing, commands and reconfiguration, on the stand."""

import os
import select
import signal

from support import PATIENCE_SECONDS, Case

from drover import CommandError, DeclarationError, Failure, Message, Sensor
from drover.testing import Stand

NAN, INFINITY = float("nan"), float("inf")


class Anything(Sensor):
    produces = ["metric", "fact", "event", "check.disk", "custom", "control.sample"]
    parameters = {"limit": 3}

    def start(self):
        self.custom("started", limit=self.config["limit"])


class OnStand(Case):
    def setUp(self):
        super().setUp()
        self.stand = Stand(Anything)
        self.addCleanup(self.stand.close)
        self.plugin = self.stand.plugin


class PublishingTest(OnStand):
    def test_what_was_not_measured_is_left_out(self):
        self.plugin.metric("m", {"name": 1}, a=NAN, b=None, up=True, instances={"sda": {"c": -INFINITY, "d": 0.5}})
        self.assertEqual(self.stand.last("metric"), {"values": {"name": 1, "up": 1}, "instances": {"sda": {"d": 0.5}}})
        self.assertIs(type(self.stand.last("metric")["values"]["up"]), int)
        self.plugin.custom("c", deep=[{"x": NAN}, (INFINITY, 1)])
        self.assertEqual(self.stand.last("custom.c"), {"deep": [{"x": None}, [None, 1]]})

    def test_verdicts(self):
        for verdict in [True, False, None, "warning"]:
            self.plugin.check("disk", verdict)
        statuses = [payload["status"] for payload in self.stand.payloads("check")]
        self.assertEqual(statuses, ["ok", "critical", "unknown", "warning"])

    def test_long_text_is_clipped_as_drover_counts(self):
        self.plugin.fact("f", hot="a" + "\U0001f525" * 500, odd="\udcff", version=3, absent=None)
        self.assertEqual(self.stand.last("fact"), {"hot": "a" + "\U0001f525" * 249, "odd": "?", "version": "3"})

    def test_asking_for_samples(self):
        self.plugin.request_sample("gpu", every="1s", lasting="5m", node="n2")
        self.assertEqual(self.stand.last("control.sample"), {"sensor": "gpu", "every": 1, "for": 300, "node": "n2"})

    def test_mistakes(self):
        plugin, circle = self.plugin, []
        circle.append(circle)
        cases = [
            (lambda: plugin.check("disks", True), 'not in Anything.produces; did you mean "check.disk"'),
            (lambda: plugin.check("disk", 0), "must be one of ok, warning, critical, unknown, not 0"),
            (lambda: plugin.metric("m", a="3"), "\"a\" of a metric must be a number, not '3'"),
            (lambda: plugin.metric("m", 3), "values have names"),
            (lambda: plugin.metric("m", {"x" * 65: 1}), "longer than 64"),
            (lambda: plugin.metric("My Disk", a=1), "not a dotted lower-case name"),
            (lambda: plugin.event("e", "text", "error"), "a severity must be one of"),
            (lambda: plugin.custom("c", a={1}), "not a set"),
            (lambda: plugin.custom("c", a=circle), "nested 32 deep"),
            (lambda: plugin.request_sample("gpu", every=1), "both every and lasting"),
            (lambda: plugin.config["limt"], 'did you mean "limit"'),
            (lambda: plugin.command("ls -l"), "a list of words"),
        ]
        for mistake, words in cases:
            with self.subTest(words), self.assertRaisesRegex((Failure, ValueError, TypeError), words):
                mistake()
        self.assertEqual(len(self.stand.published), 1)

    def test_only_the_head_speaks_of_another_node(self):
        self.assertEqual(Message("metric.x", {"node": "n2"}, "@head", 0).node, "n2")
        self.assertEqual(Message("metric.x", {"node": "n2"}, "n1", 0).node, "n1")


class ReconfiguringTest(OnStand):
    def test_a_change_starts_it_afresh_and_no_change_does_not(self):
        self.stand.configure(limit=3)
        self.stand.configure(limit=5)
        self.assertEqual(self.stand.payloads("custom.started"), [{"limit": 3}, {"limit": 5}])

    def test_its_own_reconfigure_keeps_it_running(self):
        class Keeping(Anything):
            def reconfigure(self, previous):
                self.custom("changed", old=previous["limit"], new=self.config["limit"])

        with Stand(Keeping) as stand:
            stand.configure(limit=5)
            self.assertEqual(stand.payloads("custom"), [{"limit": 3}, {"old": 3, "new": 5}])

    def test_a_start_that_failed_is_tried_again_with_the_same_values(self):
        class Picky(Anything):
            def start(self):
                if self.config["limit"] == 4:
                    raise Failure("not four")

        with Stand(Picky) as stand:
            for _ in range(2):
                self.assertRaisesRegex(Failure, "not four", stand.configure, limit=4)
            self.assertRaisesRegex(Failure, "not four", stand.sample)
            stand.configure(limit=5)
            stand.sample()

    def test_the_stand_checks_values(self):
        self.assertRaisesRegex(DeclarationError, "whole number", self.stand.configure, limit="many")
        self.assertRaisesRegex(DeclarationError, 'did you mean "limit"', self.stand.configure, limits=1)


class CommandTest(OnStand):
    def test_input_output_and_environment(self):
        text = "é" * 200000
        completed = self.plugin.command(["sh", "-c", 'cat; echo "$A$1" >&2', "sh", 7], input=text, env={"A": "$b;"})
        self.assertEqual(completed, (0, text, "$b;7\n"))

    def test_failures_say_why(self):
        failing = ["sh", "-c", "echo first >&2; echo no such disk >&2; exit 3"]
        self.assertEqual(self.plugin.command(failing, check=False).status, 3)
        for words, reason in [
            (failing, "^sh exited with status 3: no such disk$"),
            (["no-such-program"], "^cannot run no-such-program: No such file"),
            (["yes"], "^yes printed more than 16 MiB$"),
        ]:
            self.assertRaisesRegex(CommandError, reason, self.plugin.command, words)

    def test_the_deadline_ends_its_children_too(self):
        # The pipe ends only when the last process that holds it has.
        os.mkfifo(self.path("pipe"))
        with open(os.open(self.path("pipe"), os.O_RDONLY | os.O_NONBLOCK), "rb", 0) as pipe:
            script = 'exec 3>"$0"; (echo here >&3; exec sleep 600) & wait'
            timeout = 0.2
            while pipe.read() != b"here\n":
                with self.assertRaisesRegex(CommandError, "sh did not end within"):
                    self.plugin.command(["sh", "-c", script, self.path("pipe")], timeout=timeout)
                timeout *= 2
            self.assertTrue(select.select([pipe], [], [], PATIENCE_SECONDS)[0])
            self.assertEqual(pipe.read(), b"")

    def test_a_daemon_that_keeps_the_output_open_is_not_waited_for(self):
        pid = int(self.plugin.command(["sh", "-c", "sleep 600 & echo $!"], timeout=PATIENCE_SECONDS).stdout)
        with open(f"/proc/{pid}/stat") as file:
            self.assertNotEqual(file.read().split()[2], "Z")
        os.kill(pid, signal.SIGKILL)

    def test_with_a_reply_nothing_is_really_run(self):
        self.stand.reply(["smartctl"], "fine")
        self.stand.reply(["smartctl", "-t"], status=2, stderr="busy")
        self.assertEqual(self.plugin.command(["smartctl", "-H"]).stdout, "fine")
        self.assertRaisesRegex(CommandError, "status 2: busy", self.plugin.command, ["smartctl", "-t"])
        self.assertRaisesRegex(AssertionError, "no reply", self.plugin.command, ["true"])
        self.assertEqual(self.stand.commands, [["smartctl", "-H"], ["smartctl", "-t"], ["true"]])
