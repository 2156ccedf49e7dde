from pathlib import Path

CASE = "// expect: s32[] {}\ne {{ x = s32[] constant(1) }}\n"


def test_cases_are_collected_only_when_asked(pytester, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]))
    pytester.makefile(".hlo", three="// -----\n".join(CASE.format(n) for n in (1, 2, 1)))
    pytester.makefile(".mlir", other="another tool's")

    def outcome(*words):
        return pytester.runpytest_subprocess("-p", "hlorun.pytest_plugin", *words)

    outcome().assert_outcomes()
    outcome("--hlorun", "-p", "xdist.plugin", "-n2").assert_outcomes(passed=2, failed=1)
    outcome("--hlorun", "-k", "line6").assert_outcomes(passed=1)
    first = outcome("--hlorun", "-x", "--hlorun-flags=--backend=interpreter")
    first.assert_outcomes(passed=1, failed=1)
    first.stdout.fnmatch_lines(["*interpreter differs*"])
