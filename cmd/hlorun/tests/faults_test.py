"""Runs that are cut short: by time, by a signal, or by somewhere that cannot be written."""

import os
import resource
import select
import shlex
import signal
import stat
import subprocess
import time

from command import ADD, BACKENDS, HLORUN, INPUTS, SUM, CommandTest

ENDLESS = b"""forever { x = s32[] parameter(0)  ROOT r = compare(x, x), direction=EQ }
step { ROOT r = negate(s32[] parameter(0)) }
ENTRY e { ROOT r = while(s32[] parameter(0)), condition=forever, body=step }"""
LARGE = b"ENTRY e { ROOT r = f32[5000000] iota(), iota_dimension=0 }"


def small_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))


class Stopping(CommandTest):
    def started(self, *words):
        """An endless run, once it has been compiled."""
        command = [HLORUN, self.save("it's endless.hlo", ENDLESS), "-v", *words]
        run = self.enterContext(
            subprocess.Popen(
                command,
                stderr=subprocess.PIPE,
                text=True,
                cwd=self.folder,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
        )
        self.addCleanup(run.kill)
        self.assertTrue(any(line.endswith("inputs\n") for line in run.stderr))
        return run

    def test_timeout(self):
        self.save("endless.hlo", ENDLESS)
        for backend in BACKENDS:
            done = self.hlorun(
                "endless.hlo", f"--backend={backend}", "--timeout=0.5", status=4, timeout=60
            )
            self.assertIn("out of time", done.stderr)

    def test_ctrl_c_leaves_nothing_running(self):
        for words in [[f"--backend={backend}"] for backend in BACKENDS] + [["--timeout=600"]]:
            run = self.started(*words)
            run.send_signal(signal.SIGINT)
            run.communicate(timeout=60)  # which waits for any child that has its standard error
            self.assertEqual(run.returncode, -signal.SIGINT)

    def test_a_crash_prints_the_command(self):
        run = self.started()
        run.send_signal(signal.SIGSEGV)
        message = run.communicate(timeout=60)[1]
        self.assertEqual(run.returncode, 5)
        self.assertEqual(shlex.split(message.split("This repeats it:")[1]), run.args)


class Writing(CommandTest):
    def files(self):
        return {path.name: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}

    def test_a_full_disk_leaves_every_file_as_it_was(self):
        self.save("large.hlo", LARGE)
        self.save("case.hlo", b"// expect: f32[] 0\ne { r = f32[99] iota(), iota_dimension=0 }")
        self.save("old.npz", b"old")
        before = self.files()
        for words in (
            ["large.hlo", "--output=old.npz"],
            ["large.hlo", "--output=new.npy"],
            [ADD, "--report=new.json"],
            ["--update-goldens", "case.hlo"],
        ):
            with self.subTest(words):
                done = self.hlorun(*words, status=4, preexec_fn=small_disk)
                self.assertIn("cannot write", done.stderr)
                self.assertEqual(self.files(), before)

    def test_a_cache_that_cannot_be_written_is_no_failure(self):
        self.assertEqual(self.hlorun(ADD, *INPUTS, preexec_fn=small_disk).stdout, SUM)
        self.assertEqual(self.files(), {})

    def test_a_kill_leaves_the_old_file_or_the_new(self):
        self.hlorun(self.save("large.hlo", LARGE), "--output=whole.npy", "--no-cache")
        self.save("out.npy", b"old")
        names = set(self.folder.iterdir())
        with subprocess.Popen(
            [HLORUN, "large.hlo", "--output=out.npy", "--no-cache"], cwd=self.folder
        ) as run:
            while run.poll() is None and set(self.folder.iterdir()) == names:
                time.sleep(0.0005)
            run.kill()
        files = self.files()
        self.assertTrue(files["out.npy"] in (b"old", files["whole.npy"]))

    def test_a_closed_pipe(self):
        reader, writer = os.pipe()
        os.close(reader)
        with open(writer, "wb") as closed:
            done = subprocess.run([HLORUN, ADD], stdout=closed, stderr=subprocess.PIPE, check=False)
        self.assertEqual(done.returncode, 4)
        self.assertIn(b"cannot write standard output", done.stderr)

    def test_a_named_pipe_is_written_in_place(self):
        os.mkfifo(pipe := self.folder / "pipe")
        with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
            self.hlorun(ADD, *INPUTS, "--output=pipe")
            self.assertEqual(reader.read(), SUM)
        self.assertTrue(stat.S_ISFIFO(pipe.stat().st_mode))

    def test_a_device_is_written_in_place(self):
        screen, terminal = os.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        self.hlorun(ADD, *INPUTS, f"--output={os.ttyname(terminal)}")
        self.assertTrue(select.select([screen], [], [], 60)[0])
        self.assertEqual(os.read(screen, 100).decode().strip(), SUM.strip())

    def test_a_file_that_the_shell_opened_is_not_replaced(self):
        with (self.folder / self.save("log", b"before\n")).open("a") as log:
            self.hlorun(ADD, *INPUTS, f"--output=/dev/fd/{log.fileno()}", pass_fds=[log.fileno()])
            log.write("after\n")
        self.assertEqual((self.folder / "log").read_text(), f"before\n{SUM}after\n")

    def test_a_link_keeps_pointing_at_its_file(self):
        (self.folder / "link").symlink_to(self.save("golden", b"old"))
        self.hlorun(ADD, *INPUTS, "--output=link")
        self.assertEqual((self.folder / "golden").read_text(), SUM)
