"""Event-driven sensors. Those run as a process get no call while they wait, so only the kernel can wake them."""

import os
import signal
import socket

from support import Case

from drover import Sensor
from drover.files import MAX_LINE
from drover.testing import Stand

WATCHER = """
    import os, signal, socket
    from drover import Sensor
    class Watcher(Sensor):
        produces = ["custom.seen"]
        def start(self):
            self.on_line("logs/a.log", self.say)
            self.on_change("etc/site.conf", lambda: self.say("changed"))
            self.on_signal(signal.SIGUSR1, lambda: self.say("signal"))
            inbox = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
            inbox.bind("inbox")
            self.on_readable(inbox, lambda inbox: self.say(inbox.recv(100).decode()))
        def say(self, text):
            self.custom("seen", text=text)
    Watcher.run()
"""


class WakingTest(Case):
    def setUp(self):
        super().setUp()
        self.plugin = self.start(WATCHER)

    def expect(self, text):
        self.assertEqual(self.plugin.read()["payload"], {"text": text})

    def test_a_signal(self):
        self.plugin.child.send_signal(signal.SIGUSR1)
        self.expect("signal")

    def test_a_socket(self):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
            sender.sendto(b"knock", self.path("inbox"))
        self.expect("knock")

    def test_a_log_from_before_it_exists_and_across_rotation(self):
        os.mkdir(self.path("logs"))
        self.write("logs/a.log", "first\n")
        self.expect("first")
        os.rename(self.path("logs/a.log"), self.path("logs/a.log.1"))
        self.write("logs/a.log", "")
        self.write("logs/a.log.1", "late, to the old file\n", "a")
        self.expect("late, to the old file")
        self.write("logs/a.log", "in the new file\n", "a")
        self.expect("in the new file")

    def test_a_file_that_is_made_replaced_written_and_removed(self):
        os.mkdir(self.path("etc"))
        for text in ["a", "b"]:
            self.write("draft", text)
            os.rename(self.path("draft"), self.path("etc/site.conf"))
            self.expect("changed")
        self.write("etc/site.conf", "c", "r+")
        self.expect("changed")
        os.remove(self.path("etc/site.conf"))
        self.expect("changed")


class Lines(Sensor):
    parameters = {"path": str, "from_start": False}

    def start(self):
        self.lines = []
        self.on_line(self.config["path"], self.lines.append, from_start=self.config["from_start"])


class FollowingTest(Case):
    def follow(self, **config):
        self.stand = Stand(Lines, dict(config, path=self.path("a.log")))
        self.addCleanup(self.stand.close)

    def expect(self, *lines):
        self.stand.settle()
        self.assertEqual(self.stand.plugin.lines, list(lines))
        self.stand.plugin.lines.clear()

    def test_old_lines_only_on_request(self):
        self.write("a.log", "old\n")
        self.follow()
        self.expect()
        self.follow(from_start=True)
        self.expect("old")

    def test_half_a_line_waits_and_bad_bytes_are_replaced(self):
        self.follow()
        self.write("a.log", b"caf\xc3")
        self.expect()
        self.write("a.log", b"\xa9\r\n\xff\n", "a")
        self.expect("café", "\ufffd")

    def test_truncation_is_seen_even_if_the_file_has_grown_again(self):
        self.write("a.log", "old\n")
        self.follow()
        self.write("a.log", "longer than before\n")
        self.expect("longer than before")

    def test_rotation_loses_and_repeats_nothing(self):
        self.write("a.log", "")
        self.follow()
        many = [f"line {number}" for number in range(60000)]
        self.write("a.log", "\n".join(many))
        os.rename(self.path("a.log"), self.path("a.log.1"))
        self.write("a.log", "new\n")
        self.expect(*many, "new")
        os.remove(self.path("a.log"))
        self.expect()
        self.write("a.log", "again\n")
        self.expect("again")

    def test_an_endless_line_is_cut(self):
        self.follow()
        self.write("a.log", "x" * 1000000 + "\nnext\n")
        self.expect("x" * MAX_LINE, "next")

    def test_reconfiguring_moves_the_watch_and_leaks_nothing(self):
        self.write("a.log", "")
        self.write("b.log", "")
        self.follow()
        before = len(os.listdir("/proc/self/fd"))
        self.stand.configure(path=self.path("b.log"))
        self.write("a.log", "a\n")
        self.write("b.log", "b\n")
        self.expect("b")
        self.assertEqual(len(os.listdir("/proc/self/fd")), before)


class OtherWatchesTest(Case):
    def stand(self):
        class Bare(Sensor):
            def start(self):
                pass

        stand = Stand(Bare)
        self.addCleanup(stand.close)
        return stand

    def test_a_neighbour_is_no_change_but_a_file_in_a_watched_folder_is(self):
        self.write("mine", "")
        stand, seen = self.stand(), []
        stand.plugin.on_change(self.path("mine"), lambda: seen.append("file"))
        stand.plugin.on_change(self.dir, lambda: seen.append("folder"))
        self.write("other", "x")
        stand.advance(1)
        self.assertEqual(seen, ["folder"])

    def test_timers_run_in_order_unless_cancelled(self):
        stand, seen = self.stand(), []
        stand.plugin.after("2m", lambda: seen.append("late"))
        stand.plugin.after(1, lambda: seen.append("early"))
        stand.plugin.after(2, lambda: seen.append("never")).cancel()
        stand.advance("1m")
        self.assertEqual(seen, ["early"])
        stand.advance("1m")
        self.assertEqual(seen, ["early", "late"])

    def test_a_socket_that_has_ended_is_not_spun_on(self):
        stand, seen = self.stand(), []
        ours, theirs = socket.socketpair()
        self.addCleanup(ours.close)
        watch = stand.plugin.on_readable(ours, lambda source: seen.append(source.recv(2)))
        theirs.sendall(b"abc")
        theirs.close()
        stand.settle()
        self.assertEqual((seen, watch.active), ([b"ab", b"c", b""], False))

    def test_a_handler_may_close_its_socket_and_the_number_be_used_again(self):
        stand, seen = self.stand(), []

        def last_words(source):
            seen.append(source.recv(10))
            source.close()

        for word in [b"one", b"two"]:
            ours, theirs = socket.socketpair()
            with theirs:
                stand.plugin.on_readable(ours, last_words)
                theirs.sendall(word)
                stand.settle()
        self.assertEqual(seen, [b"one", b"two"])
