"""The protocol, with the plugin as a process under LANG=C."""

from support import Case


class SessionTest(Case):
    def test_nothing_printed_reaches_the_protocol_and_no_child_reads_it(self):
        plugin = self.start("""
            print("before the import")
            import os
            from drover import Sensor
            print("after the import", flush=True)
            os.system("echo a child at import")
            class Noisy(Sensor):
                produces = ["metric.noise"]
                def sample(self):
                    print("in a call")
                    os.write(1, b"raw\\n")
                    os.system("echo a child; cat")
                    self.metric("noise", level=1)
            Noisy.run()
        """)
        self.assertEqual(plugin.call("sample")["op"], "done")
        self.assertEqual(plugin.published, [{"values": {"level": 1}}])
        self.assertEqual(plugin.finish(), 0)
        self.assertEqual(plugin.child.stdout.read(), b"")
        said = ["before the import", "after the import", "a child at import", "in a call", "raw", "a child"]
        self.assertEqual(plugin.log().splitlines(), said)

    def test_text_files_and_names_are_utf8(self):
        source = """
            from drover import Sensor
            class Text(Sensor):
                produces = ["fact.text"]
                parameters = {"name": str}
                def sample(self):
                    name = self.config["name"]
                    print(name)
                    with open(name, "w") as file:
                        file.write(name)
                    self.fact("text", read=open(name).read(), said=self.command(["cat", name]).stdout)
            Text.run()
        """
        plugin = self.start(source, name="größe-温度")
        self.assertEqual(plugin.call("sample")["op"], "done")
        self.assertEqual(plugin.published, [{"read": "größe-温度", "said": "größe-温度"}])
        self.assertIn("größe-温度", plugin.log())

    def test_an_exception_fails_the_call_with_its_place_and_the_plugin_goes_on(self):
        source = """
            import json
            from drover import Sensor
            class Reader(Sensor):
                parameters = {"text": "{}"}
                def sample(self):
                    json.loads(self.config["text"])
            Reader.run()
        """
        plugin = self.start(source, text="rubbish")
        self.assertRegex(plugin.call("sample")["error"], r"^JSONDecodeError: .* \(plugin.py:7, in sample\)$")
        self.assertRegex(plugin.log(), r'^Traceback .*\n  File ".*plugin.py", line 7, in sample\n')
        self.assertIn("decoder.py", plugin.log())
        plugin.call("configure", config={"text": "1"})
        self.assertEqual(plugin.call("sample")["op"], "done")

    def test_a_sensor_that_returns_its_reading_is_told_to_publish_it(self):
        plugin = self.start("""
            from drover import Sensor
            class Files(Sensor):
                produces = ["metric.files"]
                def sample(self):
                    return {"count": 3}
            Files.run()
        """)
        self.assertIn("publish it with self.metric()", plugin.call("sample")["error"])

    def test_an_exception_outside_a_call_ends_the_plugin_with_the_reason_last(self):
        plugin = self.start("""
            from drover import Analyzer
            class Hot(Analyzer):
                consumes = ["metric"]
                def consume(self, message):
                    message.values["temp"]
            Hot.run()
        """)
        plugin.send(op="message", type="metric.cpu", time=1, sender="n1", payload={})
        self.assertEqual(plugin.finish(), 1)
        self.assertEqual(plugin.log().splitlines()[-1], "KeyError: 'temp' (plugin.py:6, in consume)")

    def test_a_wrong_declaration_is_one_line_and_no_hello(self):
        plugin = self.launch("""
            from drover import Sensor
            class Idle(Sensor):
                pass
            Idle.run()
        """)
        self.assertEqual(plugin.finish(), 2)
        self.assertEqual(plugin.child.stdout.read(), b"")
        self.assertEqual(plugin.log(), "Idle: it needs a method sample() or start()\n")

    def test_an_effector_answers_or_fails_in_its_own_words(self):
        plugin = self.start("""
            from drover import Effector, Failure
            class Mend(Effector):
                def perform(self, request):
                    if request.options == "slow":
                        self.command(["sleep", "600"])
                    if request.options:
                        raise Failure("cannot " + request.options)
                    return f"mended {request.check} on {self.address.node}"
            Mend.run()
        """)
        request = {"check": "disk", "message": "full", "options": None, "deadline": 0.1}
        self.assertEqual(plugin.call("perform", request=request)["result"], "mended disk on n1")
        self.assertEqual(plugin.call("perform", request=dict(request, options="fly"))["error"], "cannot fly")
        self.assertIn("sleep did not end", plugin.call("perform", request=dict(request, options="slow"))["error"])
        self.assertEqual(plugin.call("dance")["error"], "this SDK does not know the call dance")

    def test_lines_from_threads_do_not_mix(self):
        plugin = self.start("""
            import threading
            from drover import Sensor
            class Many(Sensor):
                produces = ["custom.big"]
                def sample(self):
                    threads = [threading.Thread(target=self.custom, args=("big", {"x": x * 80000})) for x in "abc"]
                    for thread in threads:
                        thread.start()
                    for thread in threads:
                        thread.join()
            Many.run()
        """)
        plugin.call("sample")
        self.assertEqual(sorted(payload["x"] for payload in plugin.published), [x * 80000 for x in "abc"])

    def test_stop_is_called_at_the_end_of_the_input_and_on_sigterm(self):
        source = """
            from drover import Sensor
            class Tidy(Sensor):
                def start(self):
                    pass
                def stop(self):
                    print("stopped")
            Tidy.run()
        """
        closed = self.start(source)
        self.assertEqual((closed.finish(), closed.log()), (0, "stopped\n"))
        terminated = self.start(source)
        terminated.child.terminate()
        self.assertEqual((terminated.child.wait(), terminated.log()), (0, "stopped\n"))

    def test_a_plugin_loads_only_what_it_uses(self):
        plugin = self.start("""
            import sys
            before = set(sys.modules)
            from drover import Sensor
            class Small(Sensor):
                produces = ["custom.modules"]
                def sample(self):
                    self.custom("modules", names=list(set(sys.modules) - before))
            Small.run()
        """)
        plugin.call("sample")
        dear = {"subprocess", "ctypes", "inspect", "traceback", "difflib", "tempfile", "socket"}
        self.assertEqual(dear & set(plugin.published[0]["names"]), set())
