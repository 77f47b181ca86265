"""Each rule of src/infer/rules.h has a log that comes out right with it, and wrong without it."""

import re
import unittest

from support import DATA, ROOT, Case, call, header, linear, text_of


def stored(name, share=1.0):
    """A log of the tests' data, or its first lines."""
    (path,) = DATA.glob(f"{name}*.log*")
    lines = text_of(path).splitlines(True)
    return "".join(lines[: int(share * len(lines))])


def block(rows=384):
    return linear(768, 768, rows) * 4 + linear(768, 3072, rows) + linear(3072, 768, rows)


def model(depth):
    return block() * depth + linear(768, 30000)


def chain(*widths):
    return "".join(linear(width, width + 1) for width in widths)


HALF_OF_ATTENTION = linear(9, 64) + call(shape="128x64:64x256", tags="ab ba ab") + call(shape="128x300:300x64") + linear(64, 7)
IN_ORDER = chain(*range(10, 17))

# Per rule: the log, the figures that `layers` must give (of a list, its length), and options.
RULES = {
    "OTHER_KERNEL": (stored("faults/each-logs-false"), {"layer_count": 0}),
    "TILE_TWINS": (header() + HALF_OF_ATTENTION * 5, {"passes": 5}),
    "TURNS_BACK": (stored("stored/recording-v2"), {"outside_layers": 5}),
    "EXPERTS": (stored("zoo/generate.mixtral"), {"passes": 18}),
    "HEAD_IS_NO_ROUTER": (stored("faults/mlp-stack"), {"passes": 60, "layers_per_pass": 3}),
    "ONE_TIME_STEPS": (stored("faults/lapack-as-reorder"), {"setup_ms": 20}),
    "TOO_LARGE": (stored("zoo/unet"), {"passes": 5}),
    "STEM": (stored("zoo/cnn.densenet121"), {"passes": 7}),
    "HOLDS_LAYERS": (stored("faults/bert-f32-avx2"), {"passes": 12}),
    "OPEN_UNIT": (stored("cases/first-call-warm-up"), {"passes": 10}),
    "RECURS_BESIDE": (header() + model(4) * 6 + chain(5, 6) * 10 + chain(*range(100, 130)), {"passes": 16}),
    "GROWING_KEYS": (stored("zoo/generate.recurrent_gemma"), {"layers_per_pass": 3}),
    "NEIGHBOURS": (stored("zoo/translate.pegasus"), {"passes": 30}),
    "OPENING": (stored("zoo/translate.t5"), {"passes": 30}),
    "IN_GAPS": (stored("zoo/mix.bert+vit", 0.45), {"layer_count": 45}),
    "NO_MODEL": (stored("zoo/generate.rwkv"), {"passes": 18}),
    "TRIVIAL_OP": (stored("faults/repeated-op-as-layers"), {"layer_count": 0}),
    "LONE_BLOCKS": (stored("zoo/audio.wav2vec2"), {"layers_per_pass": 11}),
    "MOVED_STEPS": (header() + IN_ORDER * 4 + chain(10, 12, 13, 14, 11, 15, 16) + IN_ORDER * 4, {"passes": 9}),
    "FOREIGN_STEPS": (stored("zoo/generate.recurrent_gemma"), {"passes": 18}),
    "CUT_STACK": (header() + model(4) * 5 + model(6) * 5, {"passes": 10}),
    "OWN_WEIGHTS": (stored("faults/lapack-as-reorder"), {"passes": 1}),
    "TORN": (header() + block(rows=100) * 8 + block(rows=200) * 8, {"passes": None}, "--layers", 5),
    "MANY_DEPTHS": (stored("zoo/generate.mixtral", 0.61), {"passes": None}),
    "ADDS_UP": (stored("faults/rank2"), {"passes": None}),
}


class Rules(Case):
    def figures(self, names, *options, **more):
        (stream,) = self.report("layers", *options, **more)["streams"]
        return {name: len(stream[name]) if isinstance(stream[name], list) else stream[name] for name in names}

    def test_every_rule_has_a_log(self):
        self.assertEqual(re.findall(r"^ +RULE\((\w+)\)", (ROOT / "src/infer/rules.h").read_text(), re.M), list(RULES))

    def test_each_log_needs_its_rule(self):
        for rule, (log, right, *options) in RULES.items():
            with self.subTest(rule):
                self.assertEqual(self.figures(right, *options, log=log), right)
                self.assertNotEqual(self.figures(right, *options, log=log, env={"DNNLENS_WITHOUT_RULE": rule}), right)

    def test_a_depth_does_not_make_layers_of_what_cannot_stack(self):
        recurrent = linear(64, 384, 96) + linear(128, 384, 8) * 12 + linear(128, 384, 96) + linear(128, 384, 8) * 12
        self.assertEqual(self.figures(["passes"], "--layers", 2, log=header() + recurrent * 30), {"passes": 30})


if __name__ == "__main__":
    unittest.main()
