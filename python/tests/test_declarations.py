"""What a class declares, and the words for each mistake."""

import unittest

from drover import Analyzer, DeclarationError, Effector, Parameter, Sensor
from drover.declaration import describe


def method(self):
    pass


async def coroutine(self):
    pass


def sensor(**members):
    return type("Mine", (Sensor,), {"sample": method, **members})


class DeclarationTest(unittest.TestCase):
    def test_parameters_take_their_types_and_units(self):
        declared = {
            "path": "/tmp",
            "limit": 3,
            "ratio": 0.5,
            "on": True,
            "names": ["a"],
            "port": int,
            "age": Parameter("1h30m", type="duration", max="1d"),
            "room": Parameter("4 GiB", type="size"),
            "token": Parameter(type="text", secret=True),
        }
        hello = describe(sensor(parameters=declared, every="90s", __doc__="\n  Counts.\n\n  More."))
        self.assertEqual((hello["summary"], hello["every"], hello["periodic"]), ("Counts.", 90, True))
        expected = {
            "path": {"type": "text", "default": "/tmp"},
            "limit": {"type": "integer", "default": 3},
            "ratio": {"type": "number", "default": 0.5},
            "on": {"type": "flag", "default": True},
            "names": {"type": "list", "default": ["a"]},
            "port": {"type": "integer"},
            "age": {"type": "duration", "default": 5400, "max": 86400},
            "room": {"type": "size", "default": 4 << 30},
            "token": {"type": "text", "secret": True},
        }
        self.assertEqual(hello["parameters"], expected)

    def test_a_sensor_without_sample_is_not_periodic(self):
        self.assertFalse(describe(type("Mine", (Sensor,), {"start": method}))["periodic"])

    def test_mistakes(self):
        cases = [
            (sensor(produces="metric.x"), "produces must be a list"),
            (sensor(produces=["metrics.x"]), 'did you mean "metric"?'),
            (sensor(produces=["metric.My Disk"]), "not a dotted lower-case name"),
            (sensor(produces=["check"]), "must name each check"),
            (sensor(produce=["metric.x"]), 'did you mean "produces"?'),
            (sensor(consumes=["metric"]), "must be an Analyzer"),
            (sensor(every="often"), 'every: expected seconds or a duration such as "90s"'),
            (sensor(deadline=0), "deadline: expected from 100ms to 24h"),
            (sensor(check=method), '"check" hides self.check'),
            (sensor(perform=method), "only effectors have it"),
            (sensor(sample=coroutine), "without async or yield"),
            (sensor(parameters=["limit"]), "parameters must be a dict"),
            (sensor(parameters={"Limit": 1}), 'the parameter "Limit": its name'),
            (sensor(parameters={"x": None}), "needs a default or a type"),
            (sensor(parameters={"x": {}}), "not dict"),
            (sensor(parameters={"x": [1]}), "expected a list of texts"),
            (sensor(parameters={"x": float("nan")}), "expected a number, not nan"),
            (sensor(parameters={"x": Parameter(type="durration")}), 'did you mean "duration"?'),
            (sensor(parameters={"x": Parameter(5, max=4)}), "expected at most 4"),
            (sensor(parameters={"x": Parameter("a", min=1)}), "a text has no min"),
            (sensor(parameters={"x": Parameter("c", choices=["a", "b"])}), "expected one of a, b"),
            (type("Mine", (Sensor,), {"smaple": method}), 'is "smaple" misspelt?'),
            (type("Mine", (Analyzer,), {"consume": method}), "declare consumes"),
            (type("Mine", (Effector,), {}), "needs a method perform()"),
        ]
        for plugin, words in cases:
            with self.subTest(words), self.assertRaises(DeclarationError) as caught:
                describe(plugin)
            self.assertIn(words, str(caught.exception))
            self.assertTrue(str(caught.exception).startswith("Mine: "))
