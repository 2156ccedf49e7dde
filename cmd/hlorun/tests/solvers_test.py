"""Each routine in each type and mode: the libraries against the interpreter's own code."""

import itertools
import json

from command import BACKENDS, CommandTest

TYPES = {"f32": "c64", "f64": "c128", "c64": "c64", "c128": "c128"}
REAL = {"f32": "f32", "f64": "f64", "c64": "f32", "c128": "f64"}
ADD = "add {{ ROOT r = {0}[] add({0}[] parameter(0), {0}[] parameter(1)) }}"


def modes(**choices):
    picks = itertools.product(*choices.values())
    return [dict(zip(choices, picked, strict=False)) for picked in picks]


def problems(kind, count):
    """(routine, mode, operands, results), with matrices by columns as the call takes them."""
    both, real, info = (False, True), REAL[kind], f"s32[{count}]"

    def array(*sizes, of=kind):
        return f"{of}[{','.join(map(str, (count, *sizes)))}]"

    square, none, values = array(5, 5), array(0, 0), array(5, of=TYPES[kind])
    for mode in modes(lower=both):
        yield "potrf", mode, [square], [square, info]
        yield "syevd", {**mode, "vectors": True}, [square], [square, array(5, of=real), info]
        yield "sytrd", mode, [square], [square, array(5, of=real), array(4, of=real), array(4)]
    for mode in modes(left_side=both, transpose_a=("NO_TRANSPOSE", "TRANSPOSE", "ADJOINT")):
        c = array(3, 5) if mode["left_side"] else array(5, 3)
        yield "ormqr", mode, [c, array(4, 5), array(4)], [c]
        for more in modes(lower=both, unit_diagonal=both):
            yield "trsm", mode | more, [c, square], [c]
    for rows, columns in (5, 5), (6, 4), (4, 6):
        a, k = array(columns, rows), min(rows, columns)
        order = array(columns, of="s32")
        yield "getrf", {}, [a], [a, array(k, of="s32"), info]
        yield "geqrf", {}, [a], [a, array(k)]
        yield "geqp3", {}, [a, order], [a, order, array(k)]
        for routine in "gesdd", "gesvd":
            thin = [array(k, rows), array(columns, k)]
            yield routine, {"vectors": True}, [a], [a, array(k, of=real), *thin, info]
            yield routine, {}, [a], [a, array(k, of=real), none, none, info]
    yield "orgqr", {}, [array(4, 6), array(3)], [array(4, 6)]
    yield "gehrd", {}, [square], [square, array(4)]
    yield "geev", {"vectors": True}, [square], [square, values, none, square, info]
    yield "geev", {"left_vectors": True}, [square], [square, values, square, none, info]
    yield "gees", {}, [square], [square, none, values, info]


def sign_free(routine, results, real):
    """Lines that end in the parts of `r` that are unique, each with its shape."""
    parts = [f"{shape} r#{i}" for i, shape in enumerate(results)]
    pairs = zip(results, parts, strict=False)
    sizes = [f"{real}[{shape.split('[')[1]} abs({part})" for shape, part in pairs]
    if routine == "potrf":  # of a random matrix, which soon fails
        return parts[1:]
    if routine == "syevd" or routine.startswith("ges"):
        return [*sizes[0 if routine == "syevd" else 1 : -1], parts[-1]]
    if routine.startswith("gee"):  # in any order, and a pair's vectors in any phase
        squares = [f"{s.split()[0]} multiply({s}, {s})" for s in sizes[1:-1]]
        return [
            f"{real}[] reduce({s}, {real}[] constant(0)), to_apply=add, "
            f"dimensions={{{','.join(map(str, range(s.split()[0].count(',') + 1)))}}}"
            for s in squares
        ]
    return [f"{shape} copy({part})" for shape, part in zip(results, parts, strict=False)]


def case(kind, routine, mode, operands, results):
    parameters = ", ".join(f"{shape} parameter({i})" for i, shape in enumerate(operands))
    config = json.dumps({"routine": routine, **mode})
    kept = sign_free(routine, results, REAL[kind])
    lines = [f"k{i} = {line if '(' in line else f'copy({line})'}" for i, line in enumerate(kept)]
    return f"""// flags: --reference=interpreter
        {ADD.format(REAL[kind])}
        ENTRY {routine} {{
          r = ({", ".join(results)}) custom-call({parameters}),
              custom_call_target="__hlorun$solver", backend_config={config}
          {"  ".join(lines)}
          ROOT t = tuple({", ".join(f"k{i}" for i in range(len(lines)))})
        }}
"""


class Libraries(CommandTest):
    def test_they_agree_with_the_interpreter(self):
        cases = [
            case(kind, *problem)
            for kind, count in (("f32", 1), ("f64", 3), ("c64", 3), ("c128", 1))
            for problem in problems(kind, count)
        ]
        self.save("all.hlo", "// -----\n".join(cases).encode())
        for backend in BACKENDS[1:]:
            done = self.hlorun("--check", "all.hlo", f"--backend={backend}")
            self.assertIn(f"{len(cases)} passed, 0 failed", done.stdout + done.stderr)

    def test_the_bits_do_not_depend_on_the_threads(self):
        text = """e { ROOT r = (f32[3,150,150], f32[3,150], s32[3])
            custom-call(f32[3,150,150] parameter(0)),
            custom_call_target="cusolver_syevd_ffi", backend_config={lower = true} }"""
        results = {self.hlorun("-", f"--threads={n}", text=text).stdout for n in (1, 2, 5)}
        self.assertEqual(len(results), 1)

    def test_a_gpu_takes_a_workspace_that_32_bits_cannot_count(self):
        if "gpu-sim" not in BACKENDS:
            self.skipTest("needs the GPU backend")

        def planning(routine, *rest):
            a = "f32[1,30000,30000]"
            text = f"""e {{ r = ({a}, f32[1,30000], {", ".join(rest)})
                custom-call({a} parameter(0)),
                custom_call_target="__hlorun$solver", backend_config={{"routine":"{routine}"}} }}"""
            words = "-", "--backend=gpu-sim", "--max-memory=1MB", "-v"
            return self.hlorun(*words, text=text, status=4).stderr

        self.assertIn("ms  a library's plan", planning("syevd", "s32[1]"))
        self.assertIn("no library's plan", planning("sytrd", *["f32[1,29999]"] * 2))

    def test_a_gpu_says_what_it_leaves_to_the_host(self):
        if "gpu-sim" not in BACKENDS:
            self.skipTest("needs the GPU backend")
        text = """e { ROOT r = (f32[3,3], s32[3], s32[]) custom-call(f32[3,3] parameter(0)),
            custom_call_target="lapack_sgetrf_ffi" }"""
        words = ["-", "--backend=gpu-sim", "--reference=interpreter"]
        self.assertNotIn("host", self.hlorun(*words, text=text).stderr)
        done = self.hlorun(*words, "--gpu-sim-fault=old-driver", text=text)
        self.assertIn("LAPACK runs it on the host", done.stderr)


class Explanations(CommandTest):
    EIGH = """e { r = (f32[2,2], f32[2], s32[]) custom-call(f32[2,2] parameter(0)),
        custom_call_target="cusolver_syevd_ffi", backend_config={lower = true}
        ROOT t = tuple(r#0, r#1) }"""

    def explained(self, vectors, values, matrix="{{73, 36}, {36, 52}}", status=1):
        words = [f"--input=f32[2,2] {matrix}", "--explain"]
        golden = f"--expected=(f32[2,2] {vectors}, f32[2] {values})"
        done = self.hlorun("-", *words, golden, text=self.EIGH, status=status)
        return done.stdout + done.stderr

    def test_other_signs_are_no_bug(self):
        text = self.explained("{{-0.6, -0.8}, {0.8, -0.6}}", "{25, 100}")
        self.assertIn("differ only in those signs", text)

    def test_signs_do_not_excuse_what_does_not_depend_on_them(self):
        self.assertNotIn("signs", self.explained("{{-0.6, -0.8}, {0.8, -0.6}}", "{-25, 100}"))

    def test_a_sign_that_rounding_decides_is_open_and_the_size_is_not(self):
        for first, status in ((1, 0), (-1, 0), (0.5, 1), (0, 1)):
            self.explained(f"{{{{{first}, 0}}, {{0, 1}}}}", "{1, 2}", "{{1, 0}, {0, 2}}", status)
