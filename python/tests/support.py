"""A plugin as a real process, spoken to as Drover would."""

import json
import os
import select
import shutil
import subprocess
import sys
import tempfile
import textwrap
import unittest

SDK = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
PATIENCE_SECONDS = 30


def refuse_constant(name):
    raise AssertionError(f"{name} is not JSON")


class Case(unittest.TestCase):
    def setUp(self):
        self.dir = tempfile.mkdtemp(prefix="drover-test-")
        self.addCleanup(shutil.rmtree, self.dir)

    def path(self, name):
        return os.path.join(self.dir, name)

    def write(self, name, text, mode="w"):
        with open(self.path(name), mode + "b") as file:
            file.write(text if isinstance(text, bytes) else text.encode("utf-8"))

    def launch(self, source):
        self.write("plugin.py", textwrap.dedent(source))
        process = Process(self.dir)
        self.addCleanup(process.kill)
        return process

    def start(self, source, **config):
        process = self.launch(source)
        self.assertEqual(process.read()["op"], "hello")
        address = {"site": "alpha", "node": "n1", "plugin": "p"}
        self.assertEqual(process.call("init", address=address, config=config, stateDir=self.dir)["op"], "done")
        return process


class Process:
    def __init__(self, folder):
        self.published = []
        self._log = os.path.join(folder, "stderr")
        self._calls = 0
        with open(self._log, "wb") as log:
            self.child = subprocess.Popen(
                [sys.executable, "-B", "plugin.py"],
                cwd=folder,
                env={"PATH": os.environ["PATH"], "PYTHONPATH": SDK, "LANG": "C"},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                bufsize=0,
            )

    def send(self, **line):
        self.child.stdin.write(json.dumps(line, ensure_ascii=False).encode("utf-8") + b"\n")

    def read(self):
        if not select.select([self.child.stdout], [], [], PATIENCE_SECONDS)[0]:
            raise AssertionError("the plugin says nothing. Its log:\n" + self.log())
        line = self.child.stdout.readline()
        if not line:
            raise AssertionError("the plugin has ended. Its log:\n" + self.log())
        return json.loads(line.decode("utf-8"), parse_constant=refuse_constant)

    def call(self, op, **fields):
        self._calls += 1
        self.send(op=op, id=self._calls, **fields)
        while True:
            line = self.read()
            if line["op"] != "publish":
                assert line["id"] == self._calls
                return line
            self.published.append(line["payload"])

    def finish(self):
        self.child.stdin.close()
        return self.child.wait(PATIENCE_SECONDS)

    def log(self):
        with open(self._log, encoding="utf-8") as file:
            return file.read()

    def kill(self):
        self.child.kill()
        self.child.wait()
        self.child.stdin.close()
        self.child.stdout.close()
