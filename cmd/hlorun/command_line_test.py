"""Tests of the binary as users call it. CTest sets HLORUN, PTXAS and HAS_GPU_BACKEND."""

import json
import os
import re
import signal
import subprocess
import tempfile
import unittest
import zipfile
from pathlib import Path
from xml.etree import ElementTree

TESTDATA = Path(__file__).resolve().parents[2] / "testdata"
ADD = TESTDATA / "examples/add.hlo"
CONVOLUTION = TESTDATA / "examples/conv_relu.hlo"
INPUTS = ["--input=f32[3] {1, 2, 3}", "--input=f32[3] {0.1, -2, inf}"]
SUM = "f32[3] {1.1, 0, inf}\n"
HAS_GPU_BACKEND = os.environ["HAS_GPU_BACKEND"] == "ON"


def cases(folder):
    for file in sorted((TESTDATA / folder).glob("*.hlo")):
        yield from file.read_text().split("// -----\n")


class CommandTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        os.environ["XDG_CACHE_HOME"] = str(self.folder / "cache")

    def hlorun(self, *words, status=0, text=""):
        command = [os.environ["HLORUN"], *map(str, words)]
        done = subprocess.run(
            command, input=text, capture_output=True, text=True, cwd=self.folder, check=False
        )
        self.assertEqual(done.returncode, status, done.stderr)
        return done


class Running(CommandTest):
    def test_prints_only_the_result(self):
        done = self.hlorun(ADD, *INPUTS)
        self.assertEqual((done.stdout, done.stderr), (SUM, ""))

    def test_reads_standard_input_as_people_save_it(self):
        text = "\ufeff// naïve\r\n" + ADD.read_text().replace("\n", "\r\n").rstrip()
        self.assertEqual(self.hlorun(*INPUTS, "-", text=text).stdout, SUM)

    def test_results_read_back_from_each_format(self):
        for name in ("out.txt", "out.npy", "out.npz"):
            self.assertEqual(self.hlorun(ADD, *INPUTS, f"--output={name}").stdout, "")
            self.hlorun(ADD, *INPUTS, f"--expected=@{name}", "--exact")
            self.hlorun(ADD, f"--expected=@{name}", status=1)

    def test_verbose_logs_phases(self):
        self.assertRegex(self.hlorun(ADD, "-v").stderr, r"ms +pass fusion")

    def test_reports_each_module(self):
        self.hlorun(ADD, "missing.hlo", "--benchmark", "--report=r.json", status=2)
        first, second = json.loads((self.folder / "r.json").read_text())["modules"]
        self.assertEqual((first["status"], second["status"], second["run_ms"]), (0, 2, None))
        self.assertGreaterEqual(first["runs"], 3)
        self.assertGreater(min(first["parse_ms"], first["compile_ms"], first["run_ms"]), 0)

    def test_bits_do_not_depend_on_threads(self):
        for case in cases("schedules"):
            outputs = {self.hlorun("-", f"--threads={n}", text=case).stdout for n in (1, 2, 7)}
            self.assertEqual(len(outputs), 1, case)

    def test_outfeed_is_saved(self):
        text = "e { ROOT o = token[] outfeed(s32[] constant(7), token[] after-all()) }"
        self.hlorun("-", "--outfeed=out.txt", text=text)
        self.assertEqual((self.folder / "out.txt").read_text(), "(\ns32[] 7\n)\n")

    def test_elided_constants_can_be_filled(self):
        text = "e { ROOT c = f32[2] constant({...}) }"
        self.assertIn("{...}", self.hlorun("-", "--emit=hlo", text=text).stdout)
        self.assertRegex(self.hlorun("-", "--fill-elided-constants", text=text).stdout, r"\d, ")


class Failing(CommandTest):
    def test_bad_flags(self):
        for flag in (
            "--backend=tpu",
            "--passes=nothing",
            "--threads=0",
            "--abs-error=-1",
            "--what",
        ):
            self.assertIn("error:", self.hlorun(ADD, flag, status=2).stderr)

    def test_unsupported_op(self):
        text = 'e {\n ROOT c = f32[] custom-call(), custom_call_target="odd" }'
        self.assertRegex(self.hlorun("-", text=text, status=3).stderr, "<stdin>:2:.*odd")

    def test_unwritable_output(self):
        self.assertIn("cannot write", self.hlorun(ADD, "--output=no/such/folder", status=4).stderr)

    @unittest.skipIf(Path("/dev/nvidiactl").exists(), "this machine has a GPU")
    def test_no_driver(self):
        self.assertIn("gpu-sim", self.hlorun(ADD, "--backend=gpu", status=4).stderr)


class Comparing(CommandTest):
    def test_one_percent_fails_even_after_a_bf16_sum(self):
        text = """e {
          x = bf16[2] constant({3, 1})
          ROOT d = f32[] dot(x, bf16[2] negate(x)),
              lhs_contracting_dims={0}, rhs_contracting_dims={0}
        }"""
        self.hlorun("-", "--expected=f32[] -10.001", text=text)
        self.hlorun("-", "--expected=f32[] -10.1", text=text, status=1)

    def test_an_element_fails_only_past_both_bounds(self):
        words = [ADD, *INPUTS, "--expected=f32[3] {1, 0.01, inf}"]
        self.hlorun(*words, "--abs-error=0.02", "--rel-error=0.2")
        self.hlorun(*words, "--abs-error=0.02", status=1)
        self.hlorun(*words, "--rel-error=0.2", status=1)

    def test_the_suggested_bounds_pass(self):
        words = [ADD, *INPUTS, "--expected=f32[3] {1.37, 0.003, inf}"]
        suggestions = re.findall(
            r"--abs-error=\S+ --rel-error=[^\s,]+", self.hlorun(*words, status=1).stderr
        )
        self.assertEqual(len(suggestions), 2)
        for bounds in suggestions:
            self.hlorun(*words, *bounds.split())

    def test_a_comparison_that_cannot_fail_says_so(self):
        self.assertIn(
            "warning", self.hlorun(ADD, "--reference=interpreter", "--abs-error=9").stderr
        )
        self.assertIn("warning", self.hlorun(ADD, "--reference=cpu", "--no-passes").stderr)
        self.assertIn("warning", self.hlorun(ADD, "--reference=cpu", "--emit=hlo").stderr)


class Emitting(CommandTest):
    def test_passes_can_be_disabled(self):
        self.assertIn("fusion(", self.hlorun(CONVOLUTION, "--emit=hlo").stdout)
        self.assertNotIn(
            "fusion(", self.hlorun(CONVOLUTION, "--emit=hlo", "--disable-passes=fusion").stdout
        )

    def test_each_stage(self):
        for stage, mark in (("kernels", "fma("), ("buffers", "arena + 0"), ("llvm", "define void")):
            self.assertIn(mark, self.hlorun(CONVOLUTION, f"--emit={stage}").stdout)

    def test_each_instruction_set_gets_its_vectors(self):
        for name, mark in (
            ("avx2", r"vfmadd.*ymm"),
            ("avx512", r"vfmadd.*zmm"),
            ("neon", r"fmla.*\.4s"),
        ):
            self.assertRegex(
                self.hlorun(CONVOLUTION, "--emit=asm", f"--cpu-arch={name}").stdout, mark
            )

    @unittest.skipUnless(HAS_GPU_BACKEND and Path(os.environ["PTXAS"]).exists(), "needs ptxas")
    def test_ptxas_assembles_every_kernel(self):
        modules = [*cases("ops"), *cases("schedules"), *cases("examples")]
        for number, text in enumerate(modules):
            arch = ("sm_75", "sm_80", "sm_90", "sm_100", "sm_120")[number % 5]
            self.hlorun(
                "-",
                "--backend=gpu",
                "--emit=ptx",
                f"--gpu-arch={arch}",
                "--output=k.ptx",
                text=text,
            )
            command = [os.environ["PTXAS"], f"-arch={arch}", "k.ptx", "-o", "k.cubin"]
            done = subprocess.run(
                command, cwd=self.folder, capture_output=True, text=True, check=False
            )
            self.assertEqual(done.returncode, 0, text + done.stderr)


@unittest.skipUnless(HAS_GPU_BACKEND, "needs the GPU backend")
class SimulatedFaults(CommandTest):
    def simulate(self, fault, *words, **expectations):
        return self.hlorun(
            "--backend=gpu-sim", f"--gpu-sim-fault={fault}", *words, **expectations
        ).stderr

    def convolve(self, fault, *words, status=0):
        if "cuDNN     missing" in self.hlorun("--doctor").stdout:
            self.skipTest("needs cuDNN")
        return self.simulate(fault, CONVOLUTION, "--reference=interpreter", *words, status=status)

    def test_missing_barrier(self):
        text = "e { ROOT t = f32[70,99] transpose(f32[99,70] parameter(0)), dimensions={1,0} }"
        self.assertIn("order", self.simulate("missing-barrier", "-", text=text, status=5))

    def test_false_alignment(self):
        text = "e { ROOT n = f32[64] negate(f32[64] parameter(0)) }"
        self.assertIn("aligned", self.simulate("false-alignment", "-", text=text, status=5))

    def test_failed_allocation(self):
        self.assertIn("12 bytes: f32[3] x", self.simulate("allocation", ADD, status=4))

    def test_flipped_filter(self):
        self.convolve("flipped-filter", status=1)

    def test_autotuner_drops_a_wrong_engine(self):
        self.convolve("wrong-engine", status=1)
        self.assertRegex(self.convolve("wrong-engine", "--autotune"), "0:eng.*dropped: it is wrong")

    def test_autotuner_drops_an_overrun(self):
        report = self.convolve("overrun", "--autotune-report")
        self.assertRegex(report, "0:eng.*writes outside its buffers\n.*1:eng.*not timed.*chosen")

    def test_cudnn_plans_for_each_architecture(self):
        for arch in ("sm_80", "sm_90", "sm_100"):
            self.assertNotIn("no library", self.convolve("none", f"--gpu-arch={arch}"))

    def test_graphs_are_replayed(self):
        # Two orders of the threads make two runs, and the second is recorded.
        text = next(case for case in cases("schedules") if "Attention" in case)
        log = self.simulate("none", "-", "--reference=interpreter", "-v", text=text)
        self.assertIn("ms  recording a graph", log)


class Measuring(CommandTest):
    def test_profile_names_instructions_and_lines(self):
        table = self.hlorun(CONVOLUTION, "--profile", "--trace=t.json").stdout
        self.assertRegex(table, r"100.0% +1 .*features biased activations \(9 12 15\)")
        (event,) = json.loads((self.folder / "t.json").read_text())["traceEvents"]
        self.assertEqual((event["name"], event["ph"]), ("activations", "X"))

    def test_cache_is_used_unless_damaged_or_refused(self):
        def compiles(*words):
            done = self.hlorun(ADD, *INPUTS, "-v", *words)
            self.assertEqual(done.stdout, SUM)
            return "LLVM IR" in done.stderr

        self.assertEqual([compiles("--no-cache"), compiles(), compiles()], [True, True, False])
        self.assertTrue(compiles("--no-cache"))
        (entry,) = (self.folder / "cache/hlorun").iterdir()
        entry.write_bytes(entry.read_bytes()[:-9])
        self.assertEqual([compiles(), compiles()], [True, False])

    def test_memory_limit(self):
        message = self.hlorun(CONVOLUTION, "--max-memory=100KB", status=4).stderr
        self.assertIn("401408 bytes: f32[2,28,28,64] activations", message)


class Suites(CommandTest):
    GOOD = "// expect: s32[] 2\ne { ROOT r = s32[] add(s32[] constant(1), s32[] constant(1)) }\n"
    ENDLESS = """// expect: s32[] 0
        yes { p = s32[] parameter(0) ROOT r = pred[] constant(true) }
        same { ROOT p = s32[] parameter(0) }
        e { ROOT r = s32[] while(s32[] constant(0)), condition=yes, body=same }
    """

    def test_each_bad_case_costs_only_itself(self):
        wrong, unchecked = self.GOOD.replace("] 2", "] 3"), self.GOOD.split("\n")[1] + "\n"
        (self.folder / "a&b.hlo").write_text(
            "// -----\n".join([wrong, self.ENDLESS, unchecked, self.GOOD])
        )
        done = self.hlorun("--check", ".", "--timeout=2", "--junit=j.xml", status=4)
        self.assertEqual(done.stdout, "1 passed, 3 failed\n")
        self.assertIn("checks nothing", done.stderr)
        suite = ElementTree.parse(self.folder / "j.xml").getroot()
        self.assertEqual(
            [suite.get(key) for key in ("tests", "failures", "errors")], ["4", "1", "2"]
        )

    def test_a_crash_costs_only_its_case(self):
        (self.folder / "a.hlo").write_text(self.ENDLESS + "// -----\n" + self.GOOD)
        command = [os.environ["HLORUN"], "--check", "--jobs=1", "--timeout=60", "a.hlo"]
        with subprocess.Popen(
            command, cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as parent:
            while not (
                child := subprocess.run(
                    ["pgrep", "-P", str(parent.pid)], capture_output=True, check=False
                ).stdout
            ):
                pass
            os.kill(int(child), signal.SIGSEGV)
            self.assertEqual((parent.stdout.read(), parent.wait()), (b"1 passed, 1 failed\n", 5))

    def test_timeout_stops_each_backend(self):
        for backend in ["cpu", "interpreter"] + ["gpu-sim"] * HAS_GPU_BACKEND:
            done = self.hlorun(
                "-", f"--backend={backend}", "--timeout=0.3", text=self.ENDLESS, status=4
            )
            self.assertIn("out of time", done.stderr)

    def test_shards_cover_the_cases(self):
        (self.folder / "a.hlo").write_text("// -----\n".join([self.GOOD] * 5))
        counts = [self.hlorun("--check", ".", f"--shard={i}/2").stdout[0] for i in (1, 2)]
        self.assertEqual(counts, ["3", "2"])

    def test_updating_touches_only_expectations(self):
        file = self.folder / "a.hlo"
        module = "e { ROOT r = f32[2] negate(f32[2] parameter(0)) }"
        file.write_bytes(
            (self.GOOD.replace("] 2", "] 9") + "// -----\n// why\n" + module)
            .replace("\n", "\r\n")
            .encode()
        )
        self.hlorun("--update-goldens", file)
        first, second = file.read_bytes().decode().split("// -----\r\n")
        self.assertEqual(first, self.GOOD.replace("\n", "\r\n"))
        self.assertRegex(
            second, r"^// why\r\n// input: f32.2. .*\r\n// expect: f32.2. .*\r\ne {.*}$"
        )
        self.hlorun("--check", file, "--seed=99", "--exact")


class Triage(CommandTest):
    SOFTMAX = TESTDATA / "examples/softmax.hlo"

    def test_the_manual_is_true(self):
        """Runs each `$ ` line of the page, and looks for the lines under it in what that prints."""
        (self.folder / "testdata").symlink_to(TESTDATA)
        path = f"{Path(os.environ['HLORUN']).parent}:{os.environ['PATH']}"
        page = (TESTDATA.parent / "docs/triage.md").read_text()
        examples = re.findall(r"^\$ (.*)\n((?:[^$`].*\n)*)", page, re.MULTILINE)
        self.assertGreater(len(examples), 10)
        for command, lines in examples:
            done = subprocess.run(
                command,
                shell=True,
                cwd=self.folder,
                env={**os.environ, "PATH": path},
                text=True,
                capture_output=True,
                check=False,
            )
            self.assertLess(done.returncode, 2, done.stderr)
            for piece in re.split(r"\n|\.\.\.", lines):
                self.assertIn(piece, done.stdout + done.stderr, command)

    def test_planted_faults_are_named_and_reduced(self):
        faults = [("cpu", "cse", "in the pass cse"), ("cpu", "kernel", "instruction is weights")]
        for backend, where, blame in faults + [("gpu-sim", *faults[1][1:])] * HAS_GPU_BACKEND:
            words = [self.SOFTMAX, f"--backend={backend}", f"--plant-fault={where}:exponential"]
            self.assertIn(blame, self.hlorun(*words, "--explain", status=1).stderr)
            self.assertIn("to 2 instructions", self.hlorun(*words, "--reduce=small.hlo").stderr)
            self.hlorun("--check", "small.hlo", status=1)

    def test_an_open_result_is_pointed_out(self):
        text = """last { a = s32[] parameter(0) ROOT b = s32[] parameter(1) }
        e { ROOT s = s32[1] scatter(s32[1] constant({0}), s32[2] constant({0, 0}),
            s32[2] constant({1, 2})), update_window_dims={}, inserted_window_dims={0},
            scatter_dims_to_operand_dims={0}, index_vector_dim=1, to_apply=last }"""
        message = self.hlorun("-", "--expected=s32[1] {1}", "--explain", text=text, status=1).stderr
        self.assertIn("duplicate indices", message)

    def test_metadata_gives_the_source_line(self):
        text = """HloModule m
FileNames
1 "model.py"
FileLocations
1 {file_name_id=1 function_name_id=1 line=12 column=3}
StackFrames
1 {file_location_id=1 parent_frame_id=1}
e { ROOT r = f32[] log(f32[] constant(-1)), metadata={op_name="a" stack_frame_id=1} }"""
        self.assertIn(
            "from model.py:12", self.hlorun("-", "--find-nan", text=text, status=1).stdout
        )

    def test_a_failing_iteration_gives_its_seed(self):
        words = [self.SOFTMAX, "--reference=interpreter", "--plant-fault=cse:exponential"]
        self.assertIn(
            "--seed=4 repeats", self.hlorun(*words, "--seed=4", "--iterations=3", status=1).stderr
        )

    def test_input_modes(self):
        self.assertEqual(self.hlorun(ADD, "--input-mode=iota").stdout, "f32[3] {0, 2, 4}\n")
        self.assertEqual(self.hlorun(ADD, "--input-mode=zeros").stdout, "f32[3] {0, 0, 0}\n")
        edges = self.hlorun("-", "--input-mode=edge", text="e { p = f32[999] parameter(0) }").stdout
        self.assertLessEqual({"nan", "-inf", "-0", "1e-45"}, set(edges.split(", ")))

    def test_constants_can_be_kept_from_folding(self):
        words = ["-", "--plant-fault=kernel:sine", "--reference=interpreter"]
        text = "e { ROOT r = f32[] sine(f32[] constant(2)) }"
        self.hlorun(*words, text=text)
        self.hlorun(*words, "--constants-as-parameters", text=text, status=1)

    def test_a_file_name_stays_text_in_the_page(self):
        (self.folder / "<b>.hlo").write_text(ADD.read_text())
        self.hlorun("<b>.hlo", "--html=page.html")
        self.assertNotIn("<b>", (self.folder / "page.html").read_text())

    def test_misspellings_get_the_nearest_name(self):
        self.assertIn("--backend", self.hlorun(ADD, "--bakend=cpu", status=2).stderr)
        self.assertIn("'algsimp'", self.hlorun(ADD, "--passes=algsim", status=2).stderr)


class Archives(CommandTest):
    def test_python_reads_ours_and_we_read_deflated_ones(self):
        self.hlorun(ADD, *INPUTS, "--output=out.npz")
        with zipfile.ZipFile(self.folder / "out.npz") as ours:
            array = ours.read("arr_0.npy")
        with zipfile.ZipFile(self.folder / "in.npz", "w", zipfile.ZIP_DEFLATED) as theirs:
            theirs.writestr("x.npy", array)
            with theirs.open("y.npy", "w", force_zip64=True) as entry:
                entry.write(array)
        self.assertEqual(self.hlorun(ADD, "--input=@in.npz").stdout, "f32[3] {2.2, 0, inf}\n")

    def test_damage_is_refused(self):
        self.hlorun(ADD, *INPUTS, "--output=out.npz")
        whole = (self.folder / "out.npz").read_bytes()
        for damaged in (whole[:-9], whole[:150], whole[:190] + b"\1" + whole[191:]):
            (self.folder / "bad.npz").write_bytes(damaged)
            self.assertIn("bad.npz", self.hlorun(ADD, "--expected=@bad.npz", status=2).stderr)


if __name__ == "__main__":
    unittest.main()
