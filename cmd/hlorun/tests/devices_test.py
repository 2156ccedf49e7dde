import json
import os
import shutil
import signal
import subprocess
import time
import unittest

from command import BACKENDS, HLORUN, CommandTest, cases

ADD = "add { ROOT r = f32[] add(f32[] parameter(0), f32[] parameter(1)) }"
WHOLE = f"""HloModule whole, num_partitions=4
    {ADD}
    ENTRY e {{ x = f32[4,7] parameter(0), sharding={{devices=[2,2]<=[2,2]T(1,0)}}
        ROOT r = f32[7] reduce(x, f32[] constant(0)), dimensions={{0}}, to_apply=add }}"""
PARTITIONED = f"""HloModule partitioned, num_partitions=4
    {ADD}
    ENTRY e {{ x = f32[2,4] parameter(0)
        own = f32[4] reduce(x, f32[] constant(0)), dimensions={{0}}, to_apply=add
        ROOT r = f32[4] all-reduce(own), channel_id=1, replica_groups={{{{0,1}},{{2,3}}}},
            use_global_device_ids=true, to_apply=add }}"""
# Long enough to be shared out, with a loop around it.
RING = f"""HloModule ring, replica_count=8
    {ADD}
    more {{ s = (s32[], f32[999]) parameter(0)
        ROOT r = pred[] compare(s#0, s32[] constant(TRIPS)), direction=LT }}
    step {{ s = (s32[], f32[999]) parameter(0)
        x = f32[999] get-tuple-element(s), index=1
        total = f32[999] all-reduce(x), to_apply=add
        next = f32[999] collective-permute(x), source_target_pairs={{{{0,7}},{{7,3}},{{3,0}}}}
        ROOT t = tuple(s32[] add(s#0, s32[] constant(1)), f32[999] atan2(total, next)) }}
    ENTRY e {{ t = tuple(s32[] constant(0), f32[999] parameter(0))
        ROOT w = while(t), condition=more, body=step }}"""


class Partitioner(CommandTest):
    def check(self, partitioned, *words, status=0):
        self.save("whole.hlo", WHOLE.encode())
        words = ["-", "--reference-module=whole.hlo", *words]
        return self.hlorun(*words, text=partitioned, status=status).stderr

    def test_inputs_are_cut_and_results_joined(self):
        rows = ", ".join(f"{{{', '.join(str(10**i * j) for j in range(7))}}}" for i in range(4))
        for backend in BACKENDS:
            words = [f"--input=f32[4,7] {{{rows}}}", "--output=r.txt", f"--backend={backend}"]
            self.assertIn("agrees", self.check(PARTITIONED, *words))
            joined = "f32[7] {0, 1111, 2222, 3333, 4444, 5555, 6666}\n"
            self.assertEqual((self.folder / "r.txt").read_text(), joined)

    def test_a_fault_in_a_copy_that_is_not_the_first(self):
        faulty = PARTITIONED.replace("ROOT r = f32[4] all", "sum = f32[4] all")[:-1] + (
            "is_last = pred[] compare(u32[] partition-id(), u32[] constant(3)), direction=EQ\n"
            "ROOT r = f32[4] select(pred[4] broadcast(is_last), own, sum) }"
        )
        self.assertIn("largest differences are on device 3\n", self.check(faulty, status=1))

    def test_bisection_crosses_the_partitioner(self):
        (self.folder / "dump").mkdir()
        stages = {
            "before_optimizations": WHOLE,
            "0000.spmd.after_spmd-partitioning.before_cse": PARTITIONED,
            "0001.spmd.after_cse.before_dce": PARTITIONED.replace("{0,1},{2,3}", "{0,2},{1,3}"),
        }
        for ending, text in stages.items():
            self.save(f"dump/module_0000.f.{ending}.txt", text.encode())
        self.assertIn("after the pass cse", self.hlorun("--bisect=dump", status=1).stdout)


class Triage(CommandTest):
    LOGS = """HloModule m, replica_count=3
        ENTRY e { y = f32[1] log(f32[1] parameter(0))
            ROOT r = f32[3] all-gather(y), dimensions={0} }"""

    def test_a_nan_is_traced_to_its_device(self):
        words = ["-", "--find-nan", "--input=f32[3,1] {{1}, {2}, {-1}}"]
        done = self.hlorun(*words, text=self.LOGS, status=1)
        self.assertIn("the first NaN is made on device 2 by y", done.stdout)

    def test_a_mismatch_names_the_device(self):
        golden = "--expected=f32[3,3] {{0, 0, 0}, {0, 0, 5}, {0, 0, 0}}"
        done = self.hlorun("-", "--input=f32[1] {1}", golden, text=self.LOGS, status=1)
        self.assertIn("at [1, 2], on device 1:", done.stderr)

    def test_a_wrong_kernel_is_found(self):
        words = ["-", "--explain", "--plant-fault=cse:log"]
        self.assertIn("in the pass cse", self.hlorun(*words, text=self.LOGS, status=1).stderr)
        words = ["-", "--explain", "--plant-fault=kernel:log", "--input=f32[3,1] {{nan}, {2}, {3}}"]
        self.assertIn(", on device 1\n", self.hlorun(*words, text=self.LOGS, status=1).stderr)

    def test_each_device_has_a_track(self):
        self.hlorun("-", "--trace=t.json", text=self.LOGS)
        events = json.loads((self.folder / "t.json").read_text())["traceEvents"]
        names = {event["args"]["name"] for event in events if event["ph"] == "M"}
        self.assertEqual(names, {"device 0", "device 1", "device 2"})


@unittest.skipUnless("gpu-sim" in BACKENDS, "needs the GPU backend")
class Cards(CommandTest):
    def test_a_card_each_gives_the_bits_of_one(self):
        text, words = RING.replace("TRIPS", "9"), ["-", "--backend=gpu-sim"]
        alone = self.hlorun(*words, text=text).stdout
        done = self.hlorun(*words, "--gpu-sim-cards=8", text=text)
        self.assertEqual((done.stdout, done.stderr), (alone, ""))
        done = self.hlorun(*words, "--gpu-sim-cards=8", "--gpu-sim-fault=old-driver", text=text)
        self.assertEqual(done.stdout, alone)
        self.assertIn("NCCL does not start", done.stderr)


@unittest.skipUnless(shutil.which("mpirun"), "needs Open MPI")
class UnderMpirun(CommandTest):
    # Over shared memory, with a launcher that needs no network.
    MPIRUN = (
        *("mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"),
        *("--mca", "btl", "self,vader", "--mca", "pml", "ob1", "--mca", "plm", "isolated"),
        *("--mca", "oob_tcp_if_include", "lo"),
    )
    # Each rank prints its status, and ends well, so that mpirun leaves the others alone.
    SCRIPT = '"$0" "$@"; echo "status $?" >&2'

    def ranks(self, count, *words, status=0):
        command = [*self.MPIRUN, "-n", str(count), "sh", "-c", self.SCRIPT, HLORUN, *words]
        done = subprocess.run(
            command, cwd=self.folder, capture_output=True, text=True, timeout=120, check=True
        )
        self.assertEqual(done.stderr.count(f"status {status}\n"), count, done.stderr)
        return done

    def test_the_bits_are_those_of_one_process(self):
        self.save("ring.hlo", RING.replace("TRIPS", "9").encode())
        for backend in BACKENDS[1:]:
            words = ["ring.hlo", f"--backend={backend}", "--iterations=2"]
            alone = self.hlorun(*words).stdout
            for count in 2, 4:
                self.assertEqual(self.ranks(count, *words).stdout, alone)

    def test_every_kind_of_collective(self):
        for i, text in enumerate(text for text in cases("ops") if "HloModule m," in text):
            fields = [line[3:].split(": ", 1) for line in text.splitlines() if line[:2] == "//"]
            flags = {"input": "--input=", "expect": "--expected="}
            words = [flags[key] + rest[0] for key, *rest in fields if key in flags]
            words += [word for key, *rest in fields if key == "flags" for word in rest[0].split()]
            done = self.ranks(2 + 2 * (i % 2), self.save("case.hlo", text.encode()), *words)
            self.assertEqual(done.stderr.count("agrees"), 1)

    def test_failures_are_told_once(self):
        texts = [text for text in cases("errors") if "deadlock" in text]
        done = self.ranks(2, self.save("stuck.hlo", texts[0].encode()), status=2)
        self.assertEqual(done.stderr.count("error: deadlock"), 1)
        self.save("ring.hlo", RING.replace("TRIPS", "1").encode())
        done = self.ranks(2, "ring.hlo", "--expected=f32[] 0", status=1)
        self.assertEqual(done.stderr.count("differs"), 1)

    def test_a_failure_on_another_rank(self):
        text = """HloModule m, replica_count=2
            same { ROOT x = f32[] parameter(0) }
            python { ROOT r = f32[] custom-call(f32[] parameter(0)),
                custom_call_target="xla_ffi_python_cpu_callback" }
            ENTRY e { x = f32[] parameter(0)  ROOT r = f32[] conditional(
                s32[] convert(u32[] replica-id()), x, x), branch_computations={same, python} }"""
        done = self.ranks(2, self.save("a.hlo", text.encode()), status=3)
        self.assertIn("a.hlo:3:", done.stderr)
        self.assertIn("on device 1, of rank 1: the run reached a Python callback", done.stderr)

    def test_a_rank_that_is_killed_ends_the_other(self):
        self.save("ring.hlo", RING.replace("TRIPS", "2000000000").encode())
        script = 'echo $$ >"$OMPI_COMM_WORLD_RANK.pid"; exec "$0" ring.hlo --output=r.npz'
        command = [*self.MPIRUN, "-n", "2", "sh", "-c", script, HLORUN]
        with subprocess.Popen(command, cwd=self.folder, stderr=subprocess.DEVNULL) as launcher:
            self.addCleanup(launcher.kill)
            pid = self.folder / "1.pid"
            while not (pid.exists() and pid.read_text()) and launcher.poll() is None:
                time.sleep(0.1)
            time.sleep(1)
            os.kill(int(pid.read_text()), signal.SIGKILL)
            self.assertNotEqual(launcher.wait(timeout=60), 0)
        self.assertEqual(list(self.folder.glob("*r.npz*")), [])
