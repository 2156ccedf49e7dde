import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from command import ADD, HLORUN, INPUTS, SUM, TESTDATA, CommandTest

# scripts/build puts it there.
WHEEL = Path(HLORUN).parent / "packages/xla_plugins/xla_cpu_pjrt"
XLA = "--backend=pjrt:xla"
COMPARED = "--reference=interpreter"
WAVE = b"""e { x = f32[8] parameter(0)  y = f32[8] parameter(1)  s = f32[8] add(x, y)
    c = f32[8] cosine(s)  ROOT r = f32[8] multiply(c, y) }"""
# XLA's simplifier takes this for x, but the exponential overflows.
LOG_OF_EXP = b"""e { x = f32[2] parameter(0)  big = f32[2] exponential(x)
    l = f32[2] log(big)  ROOT r = f32[2] add(l, l) }"""
LARGE = "--input=f32[2] {1, 100}"


def environment(fault, op="cosine"):
    real = str(WHEEL / "xla_cpu_pjrt.so")
    return os.environ | {"FAULT": fault, "FAULTY_OP": op, "REAL_PLUGIN": real}


@unittest.skipUnless(WHEEL.exists(), "XLA's plug-in is not installed")
class RealPlugin(CommandTest):
    def test_by_name_by_folder_and_by_path(self):
        for library in ("xla", WHEEL, WHEEL / "xla_cpu_pjrt.so"):
            done = self.hlorun(ADD, *INPUTS, f"--backend=pjrt:{library}")
            self.assertEqual((done.stdout, done.stderr), (SUM, ""))

    def test_doctor(self):
        said = self.hlorun("--doctor", XLA, "--pjrt-option=cpu_device_count=3").stdout
        self.assertRegex(said, r"(?s)platform  cpu.*PJRT      0\.\d+.*StableHLO 1\..*devices   3 ")

    def test_tuples_tokens_layouts_and_narrow_types(self):
        text = """HloModule m, entry_computation_layout={(((s4[3], token[]), f8e4m3fn[2,3]{0,1}))
                ->(f8e4m3fn[3,2]{0,1}, (s4[3], token[]))}
            ENTRY e { p = ((s4[3], token[]), f8e4m3fn[2,3]{0,1}) parameter(0)
            inner = (s4[3], token[]) get-tuple-element(p), index=0
            m = f8e4m3fn[2,3]{0,1} get-tuple-element(p), index=1
            t = f8e4m3fn[3,2]{0,1} transpose(m), dimensions={1,0}
            ROOT r = (f8e4m3fn[3,2]{0,1}, (s4[3], token[])) tuple(t, inner) }"""
        given = "--input=((s4[3] {-8, 7, -1}, token), f8e4m3fn[2,3] {{1, 2, 3}, {4, 5, 6}})"
        self.assertEqual(
            self.hlorun("-", given, XLA, text=text).stdout,
            self.hlorun("-", given, text=text).stdout,
        )

    def test_partitions_need_as_many_devices(self):
        text = """HloModule m, num_partitions=4
            sum { ROOT r = s32[] add(s32[] parameter(0), s32[] parameter(1)) }
            ENTRY e { ROOT r = s32[2] all-reduce(s32[2] parameter(0)), channel_id=1,
                replica_groups={{0,3},{1,2}}, use_global_device_ids=true, to_apply=sum }"""
        self.hlorun("-", XLA, COMPARED, "--exact", text=text)
        done = self.hlorun("-", XLA, "--pjrt-option=cpu_device_count=2", text=text, status=3)
        self.assertIn("runs on 4 devices", done.stderr)

    def test_a_wrong_rewrite_is_explained_and_reduced(self):
        module = self.save("m.hlo", LOG_OF_EXP)
        done = self.hlorun(module, LARGE, XLA, "--explain", status=1)
        self.assertRegex(done.stderr, r"(?s)in the plug-in's passes.*exponential")
        self.assertNotIn("denormals", done.stderr)
        self.hlorun(module, LARGE, XLA, COMPARED, "--reduce=small.hlo", status=None)
        self.assertNotIn("add(", (self.folder / "small.hlo").read_text())
        self.hlorun("--check", "small.hlo", status=1)

    def test_a_maximum_keeps_a_nan_as_it_does_under_jax(self):
        text = "e { ROOT r = f32[2] maximum(f32[2] parameter(0), f32[2] parameter(1)) }"
        done = self.hlorun(
            "-", XLA, "--input=f32[2] {nan, 1}", "--input=f32[2] {1, nan}", text=text
        )
        self.assertEqual(done.stdout, "f32[2] {nan, nan}\n")

    def test_flushed_denormals_are_named(self):
        text = """e { tiny = f32[] multiply(f32[] parameter(0), f32[] parameter(1))
            ROOT r = f32[] divide(tiny, f32[] parameter(2)) }"""
        given = [f"--input=f32[] {x}" for x in (1e-20, 1e-20, 1e-30)]
        done = self.hlorun("-", XLA, COMPARED, *given, text=text, status=1)
        self.assertIn("flushing denormals", done.stderr)

    def test_both_sides_are_timed(self):
        done = self.hlorun(self.save("m.hlo", WAVE), "--reference=pjrt:xla", "--benchmark")
        self.assertRegex(done.stdout, r"(?s)runs on cpu.*runs on pjrt:xla.* times as long")


@unittest.skipUnless(WHEEL.exists(), "XLA's plug-in is not installed")
class FaultyPlugin(CommandTest):
    @classmethod
    def setUpClass(cls):
        cls.library = Path(cls.enterClassContext(tempfile.TemporaryDirectory())) / "faulty.so"
        source = Path(__file__).with_name("pjrt_plugin.cpp")
        flags = ["-std=c++20", "-shared", "-fPIC", "-isystem", WHEEL / "include"]
        subprocess.run(["c++", *flags, source, "-o", cls.library], check=True)

    def setUp(self):
        super().setUp()
        self.wave = self.save("wave.hlo", WAVE)

    def under(self, fault, *words, status=0, **options):
        backend = f"--backend=pjrt:{self.library}"
        return self.hlorun(backend, *words, status=status, env=environment(fault), **options)

    def test_what_is_no_plugin(self):
        other = self.folder / "other.so"
        subprocess.run(["c++", "-shared", "-xc++", "-", "-o", other], input=b"", check=True)
        for path, cause in (
            (other, "no PJRT plug-in"),
            (self.wave, "does not load"),
            ("absent.so", "there is no plug-in"),
        ):
            self.assertIn(cause, self.hlorun(ADD, f"--backend=pjrt:{path}", status=4).stderr)

    def test_each_failure_has_its_status_and_cause(self):
        for fault, status, cause in (
            ("no-start", 4, "the board is unplugged"),
            ("crash-at-start", 4, "crashed (Aborted) while starting"),
            ("next-major", 4, "is not for version 0"),
            ("short-table", 3, "has no function for compiling"),
            ("refuse", 3, "no cosines today"),
            ("no-memory", 4, "no cosines today"),
            ("crash", 4, "crashed (Aborted) while compiling"),
            ("exit", 4, "ended the process"),
            ("hang", 4, "did not return in 3 s while running"),
        ):
            with self.subTest(fault):
                done = self.under(fault, self.wave, "--timeout=3", status=status)
                self.assertIn(cause, done.stderr)
                self.assertIn(str(self.library), done.stderr)

    def test_newer_and_older_ones_work(self):
        tangent = "e { ROOT r = f32[8] tan(f32[8] parameter(0)) }"
        for fault in ("newer", "mlir", "old-mlir"):
            self.under(fault, "-", COMPARED, text=tangent)
        narrow = "e { ROOT r = f4e2m1fn[8] convert(f32[8] parameter(0)) }"
        done = self.under("old-mlir", "-", text=narrow, status=3)
        self.assertIn("this convert needs StableHLO 1.8.0, and the plug-in has 1.0.0", done.stderr)

    def test_a_crash_costs_one_case(self):
        words = (self.wave, ADD, TESTDATA / "examples/softmax.hlo", "--report=r.json")
        for more in ([], ["--check", COMPARED]):
            self.under("crash", *words, *more, status=None)
            modules = json.loads((self.folder / "r.json").read_text())["modules"]
            self.assertEqual(sorted(module["status"] for module in modules), [0, 0, 4])

    def test_failures_are_reduced(self):
        for fault in ("crash", "refuse", "wrong"):
            self.under(fault, self.wave, COMPARED, f"--reduce={fault}.hlo", status=None)
            small = (self.folder / f"{fault}.hlo").read_text()
            self.assertIn("cosine(", small)
            self.assertNotRegex(small, r"add\(|multiply\(")

    def test_wrong_code_is_explained(self):
        done = self.under("wrong", self.wave, "--explain", status=1)
        self.assertRegex(done.stderr, r"(?s)code generation.*wrong by itself: .*cosine")

    def test_isolating(self):
        for fault, status, row in (
            ("", 0, "1 0 0 0"),
            ("wrong", 1, "0 1 0 0"),
            ("refuse", 3, "0 0 1 0"),
            ("crash", 4, "0 0 0 1"),
        ):
            done = self.under(fault, self.wave, "--isolate", status=status)
            rows = [" ".join(line.split()) for line in done.stdout.splitlines()]
            self.assertEqual(
                rows[1:4], ["add f32 1 0 0 0", f"cosine f32 {row}", "multiply f32 1 0 0 0"]
            )

    def test_a_case_may_not_load_code(self):
        self.save(
            "case.hlo", f"// flags: --backend=pjrt:{self.library} {COMPARED}\n".encode() + WAVE
        )
        done = self.hlorun("--check", "case.hlo", status=None)
        self.assertNotEqual(done.returncode, 0)
        self.assertIn("may not load code", done.stdout + done.stderr)

    def test_the_fuzzer_groups_what_it_finds(self):
        env = environment("crash", "concatenate")
        command = [f"{HLORUN}-fuzz", f"--backend=pjrt:{self.library}", "--count=40"]
        done = subprocess.run(command, capture_output=True, text=True, env=env, check=False)
        self.assertEqual(done.returncode, 1)
        self.assertEqual(done.stdout.count("  crashed concatenate, in"), 1, done.stdout)

    def test_a_failure_that_does_not_repeat_is_a_finding(self):
        env = environment("crash-later", "parameter")
        command = [f"{HLORUN}-fuzz", f"--backend=pjrt:{self.library}", "--count=5"]
        done = subprocess.run(command, capture_output=True, text=True, env=env, check=False)
        self.assertEqual(done.returncode, 1)
        self.assertIn("  fails only now and then", done.stdout)

    def test_an_option_needs_a_plugin(self):
        done = self.hlorun("-", "--pjrt-option=a=1", text="e { r = f32[] parameter(0) }", status=2)
        self.assertIn("needs a plug-in", done.stderr)


class Isolating(CommandTest):
    TWICE = b"""e { x = f32[8] parameter(0)  a = f32[8] tanh(x)  b = f32[8] tanh(a)
        ROOT r = f32[8] add(a, b) }"""

    def test_equal_instructions_count_once_and_are_saved_as_cases(self):
        module = self.save("m.hlo", self.TWICE)
        self.hlorun(module, "--isolate", "--output=cases", "--report=r.json", "--junit=j.xml")
        self.assertEqual(len(json.loads((self.folder / "r.json").read_text())["modules"]), 2)
        self.assertEqual((self.folder / "j.xml").read_text().count("<testcase "), 2)
        self.assertIn("2 passed, 0 failed", self.hlorun("--check", "cases").stdout)
        self.hlorun(module, "--isolate_instructions", "--output=cases")

    def test_what_has_several_results_is_left_out_aloud(self):
        text = """sum { ROOT r = f32[] add(f32[] parameter(0), f32[] parameter(1)) }
            ENTRY e { x = f32[8] tanh(f32[8] parameter(0))
                ROOT total = f32[] reduce(x, f32[] constant(1)), dimensions={0}, to_apply=sum }"""
        self.assertIn("one right result: total", self.hlorun("-", "--isolate", text=text).stderr)

    def test_arrays_of_the_users_are_not_replaced(self):
        module = self.save("m.hlo", b"e { r = f32[9999] tanh(f32[9999] parameter(0)) }")
        for kind in ("inputs", "expected"):
            (self.folder / kind).mkdir()
            array = f"{kind}/0000-tanh-f32.{kind}.npz"
            self.save(array, b"mine")
            self.hlorun(module, "--isolate", f"--output={kind}", status=2)
            self.assertEqual((self.folder / array).read_text(), "mine")

    def test_other_files_are_not_replaced(self):
        (self.folder / "cases").mkdir()
        self.save("cases/0000-tanh-f32.hlo", b"mine")
        self.hlorun(self.save("m.hlo", self.TWICE), "--isolate", "--output=cases", status=2)
        self.assertEqual((self.folder / "cases/0000-tanh-f32.hlo").read_text(), "mine")
