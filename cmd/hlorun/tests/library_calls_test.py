"""What holds for every library call, whichever its target."""

import re
import unittest

from command import IS_SANITIZED, TESTDATA, CappedTest, cases

LIBRARY_CALL = re.compile(
    r'custom_call_target="(lapack_|cu|cpu_|__cu|__op|__gpu|xla\.gpu|tridiagonal|\w*TopK|Partial)[^"]*"'
)


def with_key(text, key):
    if "backend_config" not in text:
        return LIBRARY_CALL.sub(rf"\g<0>, backend_config={{{key}}}", text)
    return re.sub(r'(backend_config="?\{)(\}?)', lambda m: m[1] + key + (m[2] or ","), text)


class LibraryCalls(CappedTest):
    def test_a_key_that_is_not_known_is_refused(self):
        texts = [text for text in cases("ops") if LIBRARY_CALL.search(text)]
        self.assertGreater(len(texts), 30)
        for text in texts:
            done = self.hlorun("-", text=with_key(text, "novelty: 0"), status=3)
            self.assertIn("the key 'novelty'", done.stderr)

    @unittest.skipIf(IS_SANITIZED, "has no limit on memory")
    def test_openblas_with_no_room_to_work_in(self):
        text = (TESTDATA / "ops/solvers.hlo").read_text().split("// -----\n")[0]
        self.assertIn(
            "not enough memory for OpenBLAS", self.capped(text, status=4, memory=200_000 << 10)
        )

    def test_threads_share_the_buffers_that_fit(self):
        text = """e { a = f32[64,32,32] parameter(0)
            r = (f32[64,32,32], s32[64,32], s32[64]) custom-call(a),
                custom_call_target="lapack_sgetrf_ffi" }"""
        self.assertEqual(self.capped(text, memory=400_000 << 10), self.capped(text))
