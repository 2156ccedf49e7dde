"""Files as people save them."""

import os
import struct
import subprocess
import zipfile
from xml.etree import ElementTree

from command import ADD, BACKENDS, HLORUN, INPUTS, SUM, CommandTest, identity, npy

TEXT = ADD.read_text()


class Modules(CommandTest):
    def test_each_way_of_saving_gives_the_same_result(self):
        labelled = TEXT.replace("parameter(0)", 'parameter(0), metadata={op_name="größe/层"}')
        self.assertNotEqual(labelled, TEXT)
        for name, contents in {
            "windows.txt": TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
            "tabs": TEXT.replace(" ", "\t").rstrip().encode(),
            "with spaces 'and' ünïcode.HLO": f"/* 层 */\n{labelled} // fin é".encode(),
            "latin-1.npy": f"// caf\xe9\n{TEXT}".encode("latin-1"),
        }.items():
            with self.subTest(name):
                self.assertEqual(self.hlorun(self.save(name, contents), *INPUTS).stdout, SUM)
                self.assertEqual(self.hlorun("--check", name).stdout, "1 passed, 0 failed\n")

    def test_the_locale_does_not_matter(self):
        for locale in ("de_DE.UTF-8", "tr_TR.ISO-8859-9", "not_installed"):
            done = self.hlorun(ADD, *INPUTS, "--timeout=9.5", env=os.environ | {"LC_ALL": locale})
            self.assertEqual(done.stdout, SUM)

    def test_pipes_and_process_substitution(self):
        self.hlorun(ADD, *INPUTS, "--output=sum.npz")
        script = """"$0" <(cat "$1") --input=@<(cat sum.npz) --input=@<(echo 'f32[3] {1, 1, 1}')"""
        output = subprocess.check_output(["bash", "-c", script, HLORUN, ADD], cwd=self.folder)
        self.assertEqual(output, b"f32[3] {2.1, 1, inf}\n")

    def test_other_formats_are_named_with_a_way_to_convert_them(self):
        for contents, advice in (
            (TEXT.encode("utf-16"), "UTF-16; convert it with `iconv -f UTF-16 "),
            (TEXT.encode("utf-16-le"), "iconv -f UTF-16LE"),
            (TEXT.encode("utf-16-be"), "iconv -f UTF-16BE"),
            (b'{"name": "m", "entryComputationName": "main"}', "proto in JSON"),
        ):
            with self.subTest(advice):
                self.save("m.hlo", contents)
                self.assertRegex(self.hlorun("m.hlo", status=2).stderr, f"m.hlo .*{advice}")
                self.assertRegex(self.hlorun("--check", "m.hlo", status=2).stderr, advice)

    def test_what_is_no_module_is_refused(self):
        for path, cause in (
            (self.save("empty", b""), "the text ends"),
            (".", "folder with no modules"),
        ):
            self.assertIn(cause, self.hlorun(path, status=2).stderr)

    def test_a_report_is_well_formed_whatever_the_file_held(self):
        self.save("bad.hlo", b"// expect: f32[] 1\ne { \xe9<\x01 }")
        self.hlorun("--check", "bad.hlo", "--junit=r.xml", status=2)
        self.assertIn("\ufffd<?", ElementTree.parse(self.folder / "r.xml").find(".//error").text)

    def test_a_report_is_well_formed_whatever_the_file_is_called(self):
        self.hlorun("--check", self.save("\uffff\ufffe&.hlo", TEXT.encode()), "--junit=r.xml")
        name = ElementTree.parse(self.folder / "r.xml").find("testcase").get("name")
        self.assertEqual(name, "\ufffd\ufffd&.hlo:1")


class Literals(CommandTest):
    def read(self, shape, contents, status=0):
        done = self.hlorun(
            "-", f"--input=@{self.save('in', contents)}", text=identity(shape), status=status
        )
        return " ".join((done.stderr if status else done.stdout).split())

    def test_spellings_of_text(self):
        for shape, given, printed in (
            (
                "s32[2,1,2]",
                "\ufeffs32[2,1,2]{0,1,2} {\r\n{ /*i0=0*/\r\n\t{ 1, 2 }\r\n},"
                "\r\n{ /*i0=1*/ { 3, 4 } }\r\n}",
                "s32[2,1,2] { { {1, 2} }, { {3, 4} } }",
            ),
            ("pred[4]", "pred[4] {1, 0, true, false}", "pred[4] {true, false, true, false}"),
            ("f32[3]", "f32[3] {nan(0x1), -nan, -inf}", "f32[3] {nan(0x1), -nan, -inf}"),
            ("(s8[], f16[])", "(\ns8[] 1,\n/*index=1*/f16[] 2e0\n)", "( s8[] 1, f16[] 2 )"),
        ):
            self.assertEqual(self.read(shape, given.encode()), printed)

    def test_each_form_of_npy(self):
        rows, columns = (1, 2, 3, 4, 5, 6), (1, 4, 2, 5, 3, 6)
        for contents in (
            npy("<f4", (2, 3), struct.pack("<6f", *columns), fortran=True),
            npy(">f4", (2, 3), struct.pack(">6f", *rows)),
            npy("<f4", (2, 3), struct.pack("<6f", *rows), version=2),
            npy(">f4", (2, 3), struct.pack(">6f", *columns), fortran=True, version=3),
            npy("f4", "(2L, 3L)", struct.pack("<6f", *rows)),
            npy("float32", (2, 3), struct.pack("<6f", *rows)),
            npy(">f", (2, 3), struct.pack(">6f", *rows)),
        ):
            self.assertEqual(self.read("f32[2,3]", contents), "f32[2,3] { {1, 2, 3}, {4, 5, 6} }")
        self.assertEqual(
            self.read("c64[]", npy(">c8", (), struct.pack(">2f", 1, 2))), "c64[] (1, 2)"
        )

    def test_bad_files_name_the_cause(self):
        for contents, cause in (
            (npy("<f4", (2,), bytes(7)), "holds 7 bytes"),
            (npy("<f4", (2,), bytes(8), version=4), "version 4"),
            (npy("|O", (2,), bytes(16)), "NumPy type 'O'"),
            (npy("<f4", (2**40, 2**40), b""), "more than 2^52 elements"),
            (npy("<f4", (1,) * 65, bytes(4)), "more than 64 dimensions"),
            ("f32[2] {1, 2}".encode("utf-16"), "UTF-16"),
            (b"f32[2] {1; 2}", "expected a number"),
        ):
            self.assertIn(cause, self.read("f32[2]", contents, status=2))

    def test_a_wrong_input_is_refused_with_both_shapes_and_the_name(self):
        for contents, given in (
            (b"s32[2] {1, 2}", "s32[2]"),
            (b"f32[1,2] {{1, 2}}", "f32[1,2]"),
            (npy("<f8", (2,), bytes(16)), "f64[2]"),
        ):
            self.assertIn(
                f"(x) is f32[2], but its input is {given}", self.read("f32[2]", contents, status=2)
            )
        self.assertRegex(self.read("f32[]", b"f32[] 1, s8[] 2", status=2), r"x, is f32\[\].*s8\[\]")
        self.assertRegex(
            self.hlorun(ADD, INPUTS[0], status=2).stderr, r"parameter 1 \(\w+, f32\[3\]\)"
        )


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

    def test_a_large_array_is_read_where_it_lies_at_any_alignment(self):
        count = 2**17 + 3
        array = npy("<f8", (count,), struct.pack(f"<{count}d", *range(count)))
        module = f"""
            add {{ ROOT sum = f64[] add(f64[] parameter(0), f64[] parameter(1)) }}
            ENTRY e {{
              x = f64[{count}] parameter(0)
              ends = f64[2] slice(x), slice={{[1:{count}:{count - 2}]}}
              sum = f64[] reduce(x, f64[] constant(0)), dimensions={{0}}, to_apply=add
              ROOT both = tuple(ends, sum)
            }}"""
        expected = f"--expected=(f64[2] {{1, {count - 1}}}, f64[] {count * (count - 1) // 2})"
        for name in ("x.npy", "xy.npy"):
            with zipfile.ZipFile(self.folder / "in.npz", "w") as archive:
                archive.writestr(name, array)
            for backend in BACKENDS:
                flags = ["--input=@in.npz", f"--backend={backend}", "--exact"]
                self.hlorun("-", expected, *flags, text=module)
        self.hlorun("-", "--input=@in.npz", "--output=in.npz", text=identity(f"f64[{count}]"))
        with zipfile.ZipFile(self.folder / "in.npz") as replaced:
            self.assertEqual(replaced.read("arr_0.npy")[-8 * count :], array[-8 * count :])

    def test_the_directory_may_start_where_its_offset_spells_the_end_record(self):
        offset = 0x06054B50
        size = offset - len(npy("|u1", (offset,), b"")) - len("x.npy") - 30
        with zipfile.ZipFile(self.folder / "in.npz", "w") as archive:
            archive.writestr("x.npy", npy("|u1", (size,), bytes(size - 1) + b"\7"))
        self.assertEqual((self.folder / "in.npz").read_bytes()[-6:-2], b"PK\5\6")
        last = f"e {{ ROOT r = slice(u8[{size}] parameter(0)), slice={{[{size - 1}:{size}]}} }}"
        self.assertEqual(self.hlorun("-", "--input=@in.npz", text=last).stdout, "u8[1] {7}\n")

    def test_damage_is_refused(self):
        self.hlorun(ADD, *INPUTS, "--output=out.npz")
        whole = (self.folder / "out.npz").read_bytes()
        for damaged in (whole[:-9], whole[:150], whole[:190] + b"\1" + whole[191:]):
            (self.folder / "bad.npz").write_bytes(damaged)
            self.assertIn("bad.npz", self.hlorun(ADD, "--expected=@bad.npz", status=2).stderr)


class Checksums(CommandTest):
    def test_an_array_of_several_megabytes_has_the_right_one(self):
        self.hlorun("-", "--output=r.npz", text="e { r = f32[900001] parameter(0) }")
        with zipfile.ZipFile(self.folder / "r.npz") as archive:
            self.assertIsNone(archive.testzip())
