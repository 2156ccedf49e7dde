"""Modules as people paste them."""

import gzip

from command import CommandTest

HLO = """HloModule m, is_scheduled=true

double {
  x = f32[2] parameter(0)
  ROOT r = f32[2] add(x, x), metadata={op_name="jit(f)/add"}
}

ENTRY e {
  p = f32[2] parameter(0)
  ROOT r = f32[2] call(p), to_apply=double
}"""
MLIR = """module @m {
  func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
    %0 = stablehlo.add %x, %x : tensor<2xf32> loc(#loc1)
    return %0 : tensor<2xf32>
  }
}
#loc1 = loc("add")"""
HEADLESS = HLO.split("\n\n", 1)[1]
INPUT = "--input=f32[2] {1, -2}"


def prefixed(text, prefix):
    return "\n".join(prefix.format(98 + n) + line for n, line in enumerate(text.split("\n")))


WAYS = {
    "fence": lambda text: f"My HloModule fails, see:\n```text\n{text}\n```\nAny idea?",
    "fence among others": lambda text: (
        f"```sh\nx=$(run it)\n```\n~~~\n{text}\n~~~\n```\nf(x) = 1\n```"
    ),
    "raw string": lambda text: (
        f'TEST(A, B) {{\n  const char* hlo = R"(\n{text}\n  )";\n  x = Run(hlo);\n}}'
    ),
    "tagged raw string": lambda text: f'auto m = Parse(R"hlo({text})hlo");',
    "python string": lambda text: f'text = """\\\n{text}\n"""\ny = run(text)',
    "prose": lambda text: f"Hello,\nthis is the module (small):\n\n{text}\n\nThanks!\n-- A. User",
    "log": lambda text: "Starting\n"
    + prefixed(text, "E0102 03:04:05.{} 77 dump.cc:12] ")
    + "\nDone.",
    "log with a message": lambda text: prefixed("Failed: " + text, "[{}] W: "),
    "one log line": lambda text: f"2026-01-02 03:04:05: I dump.cc:12] Compiling {text}",
    "quoted mail": lambda text: "You wrote:\n" + prefixed(text, "> ").replace("> \n", ">\n"),
    "no-break spaces": lambda text: text.replace(" ", "\xa0"),
    "colours": lambda text: prefixed(text, "\x1b[1;32m").replace("f32", "\x1b[33mf\x1b[0m32"),
    "windows": lambda text: f"See:\n```\n{text}\n```\n".replace("\n", "\r\n"),
}


class Pasted(CommandTest):
    def texts(self):
        for name, paste in WAYS.items():
            for text in (HLO, MLIR, HEADLESS):
                if text is not HEADLESS or name not in ("log with a message", "one log line"):
                    yield paste, text

    def run_text(self, text, *words, status=0):
        return self.hlorun(self.save("m.txt", text.encode()), INPUT, *words, status=status)

    def test_each_way_gives_the_clean_result(self):
        for paste, text in self.texts():
            self.assertEqual(self.run_text(paste(text)).stdout, "f32[2] {2, -4}\n")

    def test_an_error_has_its_true_line(self):
        for paste, text in self.texts():
            pasted = paste(text.replace("add(", "sub(").replace(".add", ".sub"))
            line = pasted[: pasted.index("sub")].count("\n") + 1
            self.assertRegex(self.run_text(pasted, status=2).stderr, f"^m.txt:{line}:.*sub")

    def test_no_part_of_a_module_is_dropped_as_prose(self):
        closed_early = HLO.replace("  ROOT r = f32[2] call", "}\n  ROOT r = f32[2] call")
        for text in (
            closed_early,
            HLO.replace("ENTRY", "and then\nENTRY"),
            HLO[: HLO.index("NTRY")],
        ):
            self.run_text(text, status=2)
            self.run_text(f"See:\n{text}", status=2)

    def test_what_is_ambiguous_gets_its_cause(self):
        for text, cause in (
            (f"{HLO}\n\n{HLO}", "m.txt:13:1: error: a second module"),
            (f"{MLIR}\n{MLIR}", "second module"),
            (f"```\n{HEADLESS}\n```\nand\n```\n{HEADLESS}\n```", "second module"),
            (HLO.replace("call(p)", "constant({1, \u22122})"), "U+2212, a typographic minus"),
            (HLO.replace("call(p)", "constant({1, 2e\u20133})"), "U+2013, a typographic minus"),
            (
                HLO.replace('"jit(f)/add"}', '"a"}, backend_config=\u201cb\u201d'),
                "typographic quote",
            ),
        ):
            self.assertIn(cause, self.run_text(text, status=2).stderr)

    def test_a_compressed_file_is_named(self):
        self.save("m.hlo", HLO.encode())
        self.save("m.gz", gzip.compress(HLO.encode()))
        for words in (["m.gz"], ["m.hlo", "--input=@m.gz"]):
            self.assertIn("m.gz is compressed with gzip", self.hlorun(*words, status=2).stderr)

    def test_a_file_without_its_at_sign_is_pointed_out(self):
        self.save("m.hlo", HLO.encode())
        for word in ("--input=x.npz", "--expected=golden.txt"):
            done = self.hlorun("m.hlo", word, status=2)
            self.assertIn("write " + word.replace("=", "=@"), done.stderr)
