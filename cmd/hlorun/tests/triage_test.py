import os
import pty
import re
import signal
import subprocess
from pathlib import Path
from xml.etree import ElementTree

from command import ADD, HAS_GPU_BACKEND, HLORUN, TESTDATA, CommandTest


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
        command = [HLORUN, "--check", "--jobs=1", "--timeout=60", "a.hlo"]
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

    def test_arrays_and_loop_bodies_are_shrunk(self):
        text = """more { s = (s32[], f32[300,200]) parameter(0)
            i = s32[] get-tuple-element(s), index=0
            ROOT r = pred[] compare(i, s32[] constant(500)), direction=LT }
        step { s = (s32[], f32[300,200]) parameter(0)
            i = s32[] get-tuple-element(s), index=0
            x = f32[300,200] get-tuple-element(s), index=1
            ROOT t = tuple(add(i, s32[] constant(1)), cosine(tanh(negate(x)))) }
        ENTRY e { t = tuple(s32[] constant(0), f32[300,200] parameter(0))
            ROOT w = while(t), condition=more, body=step }"""
        command = 'f() { grep -q while "$1" && grep -q tanh "$1"; }; f'
        self.hlorun("-", "--reduce=small.hlo", f"--interesting={command}", text=text)
        self.assertNotRegex((self.folder / "small.hlo").read_text(), r"\[300|200\]|cosine\(")

    def test_a_command_that_times_out_leaves_nothing_behind(self):
        (self.folder / "tmp").mkdir()
        command = "--interesting=sleep 99 & echo $! > pid; wait; true"
        words = [ADD, "--reduce=small.hlo", command, "--timeout=0.5"]
        self.hlorun(*words, status=2, env={**os.environ, "TMPDIR": str(self.folder / "tmp")})
        self.assertEqual(list((self.folder / "tmp").iterdir()), [])
        state = Path(f"/proc/{int((self.folder / 'pid').read_text())}/status")
        self.assertTrue(not state.exists() or "zombie" in state.read_text())

    def test_a_terminal_shows_progress(self):
        screen, terminal = pty.openpty()
        self.save("a.hlo", Suites.ENDLESS.encode())
        with subprocess.Popen([HLORUN, "a.hlo"], cwd=self.folder, stderr=terminal) as process:
            shown = os.read(screen, 99)
            process.kill()
        os.close(screen)
        os.close(terminal)
        self.assertIn(b"running on cpu (1 s)", shown)

    def test_the_profile_and_the_page_give_scopes_and_source_lines(self):
        text = """e { ROOT r = f32[9] tanh(f32[9] parameter(0)),
            metadata={op_name="jit(f)/block/tanh" source_file="model.py" source_line=7} }"""
        origin = "jit(f)/block/tanh at model.py:7"
        done = self.hlorun("-", "--profile", "--html=page.html", text=text)
        self.assertIn(origin, done.stdout + done.stderr)
        self.assertIn(origin, (self.folder / "page.html").read_text())

    def test_the_profile_adds_up_scopes_and_source_lines(self):
        def dot(name, operand, scope, line):
            return f"""{name} = f32[200,200] dot({operand}, x), lhs_contracting_dims={{1}},
                rhs_contracting_dims={{0}}, metadata={{op_name="jit(f)/{scope}/dot_general"
                source_file="model.py" source_line={line}}}""".replace("\n", " ")

        dots = [dot("a", "x", "encoder", 7), dot("b", "a", "encoder", 9), dot("c", "b", "head", 9)]
        text = "e { x = f32[200,200] parameter(0)\n" + "\n".join(dots) + "}"
        tables = self.hlorun("-", "--profile", text=text).stdout.split("\n\n")
        kernels, scopes, lines = ([row.split() for row in t.splitlines()[1:]] for t in tables)
        times = {row[6]: float(row[0]) for row in kernels[:-1]}
        totals = {row[2]: float(row[0]) for row in scopes + lines}
        self.assertEqual(len(totals), 4)
        self.assertAlmostEqual(totals["jit(f)/encoder"], times["a"] + times["b"], delta=0.002)
        self.assertAlmostEqual(totals["model.py:9"], times["b"] + times["c"], delta=0.002)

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
