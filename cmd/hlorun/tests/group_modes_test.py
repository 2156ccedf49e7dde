"""Every mode of replica groups against every collective, beside a model of the semantics."""

import itertools
import re

from command import BACKENDS, CommandTest

WIDTH = 12  # of each device's array, which any group can split
SUM = "sum { ROOT r = s32[] add(s32[] parameter(0), s32[] parameter(1)) }"
# What selects each mode, for the ops that have four and for those that have two.
REDUCING = {
    "replicas": "",
    "replicas and partitions": ", channel_id=1",
    "devices": ", channel_id=1, use_global_device_ids=true",
    "partitions": ", channel_id=1, mode=cross_partition",
}
MOVING = {"replicas": "", "partitions": ", channel_id=1"}
GRIDS = [(1, 4), (4, 1), (2, 2), (2, 3)]  # replicas, partitions


def text_of(nested):
    return str(nested).replace("[", "{").replace("]", "}")


def flattened(mode, lists, replicas, partitions):
    if mode == "replicas":
        return [[r * partitions + p for r in ids] for ids in lists for p in range(partitions)]
    if mode == "partitions":
        return [[r * partitions + p for p in ids] for ids in lists for r in range(replicas)]
    if mode == "devices":
        return lists
    return [[r * partitions + p for r in ids for p in range(partitions)] for ids in lists]


def count_of_ids(mode, replicas, partitions):
    return {"partitions": partitions, "devices": replicas * partitions}.get(mode, replicas)


def groupings(count):
    ids = list(range(count))
    yield [ids[::-1]]
    yield []
    if count > 1:
        yield [[i] for i in ids]
    if count > 2 and count % 2 == 0:
        yield [ids[1::2], ids[::2]]


def part(array, place, count):
    return array[place * WIDTH // count : (place + 1) * WIDTH // count]


def total(arrays, _):
    return [sum(column) for column in zip(*arrays, strict=True)]


def gathered(arrays, _):
    return [x for array in arrays for x in array]


def scattered(arrays, place):
    return part(total(arrays, place), place, len(arrays))


def exchanged(arrays, place):
    return [x for array in arrays for x in part(array, place, len(arrays))]


def first(arrays, _):
    return arrays[0]


# Each member learns its own offset from the others, and so this is a plain all-to-all.
RAGGED = """sizes = s32[{n}] broadcast(s32[] constant({piece})), dimensions={{}}
    places = s32[{n}] iota(), iota_dimension=0
    from = s32[{n}] multiply(places, sizes)
    to = s32[{n}] all-to-all(from), dimensions={{0}} {more}
    r = {r} ragged-all-to-all(x, x, from, sizes, to, sizes) {more}"""
# The instruction, its modes, and what a member gets from the arrays of its group.
COLLECTIVES = [
    ("r = {r} all-reduce(x), to_apply=sum {more}", REDUCING, total),
    (
        "s = {r} all-reduce-start(x), to_apply=sum {more}\nr = {r} all-reduce-done(s)",
        REDUCING,
        total,
    ),
    ("r = {r} all-gather(x), dimensions={{0}} {more}", REDUCING, gathered),
    (
        "s = ({x}, {r}) all-gather-start(x), dimensions={{0}} {more}\nr = {r} all-gather-done(s)",
        REDUCING,
        gathered,
    ),
    ("r = {r} reduce-scatter(x), dimensions={{0}}, to_apply=sum {more}", REDUCING, scattered),
    ("r = {r} all-to-all(x), dimensions={{0}} {more}", MOVING, exchanged),
    (RAGGED, MOVING, exchanged),
    ("r = {r} collective-broadcast(x) {more}", MOVING, first),
]


def arrays_of(devices):
    return [[100 * (device + 1) + i for i in range(WIDTH)] for device in range(devices)]


def module(replicas, partitions, body):
    return f"""HloModule m, replica_count={replicas}, num_partitions={partitions}
        {SUM}
        ENTRY e {{ x = s32[{WIDTH}] parameter(0)\n{body} }}\n"""


def case(mode, replicas, partitions, body, results):
    given = arrays_of(replicas * partitions)
    # With one replica, these concern no other device, and so the module is an ordinary one.
    is_alone = replicas == 1 and mode == "replicas"

    def literal(arrays):
        if is_alone:
            return f"s32[{len(arrays[0])}] {text_of(arrays[0])}"
        return f"s32[{len(arrays)},{len(arrays[0])}] {text_of(arrays)}"

    directives = f"// input: {literal(given)}\n// expect: {literal(results)}\n"
    return directives + module(replicas, partitions, body)


def cases_of_groups():
    for (template, modes, meaning), grid in itertools.product(COLLECTIVES, GRIDS):
        given = arrays_of(grid[0] * grid[1])
        for mode, selecting in modes.items():
            count = count_of_ids(mode, *grid)
            for lists in groupings(count):
                results = list(given)
                for group in flattened(mode, lists or [list(range(count))], *grid):
                    for place, device in enumerate(group):
                        results[device] = meaning([given[member] for member in group], place)
                body = template.format(
                    x=f"s32[{WIDTH}]",
                    r=f"s32[{len(results[0])}]",
                    n=len(group),
                    piece=WIDTH // len(group),
                    more=f"{selecting}, replica_groups={text_of(lists)}",
                )
                yield case(mode, *grid, body, results)


PERMUTE = "r = {x} collective-permute(x), source_target_pairs={lists} {more}"
ASYNC_PERMUTE = """s = ({x}, {x}) collective-permute-start(x), source_target_pairs={lists} {more}
    r = {x} collective-permute-done(s)"""
BROADCAST = "r = {x} collective-broadcast(x), replica_groups={lists} {more}"
SEND = """t = token[] after-all()
    s = ({x}, u32[], token[]) send(x, t) {more},
        frontend_attributes={{_xla_send_recv_source_target_pairs="{lists}"}}
    sent = token[] send-done(s) {more}
    v = ({x}, u32[], token[]) recv(sent) {more},
        frontend_attributes={{_xla_send_recv_source_target_pairs="{lists}"}}
    done = ({x}, token[]) recv-done(v) {more}
    r = {x} get-tuple-element(done), index=0"""


def cases_that_leave_devices_out():
    for (mode, selecting), grid in itertools.product(MOVING.items(), GRIDS):
        given = arrays_of(grid[0] * grid[1])
        count = count_of_ids(mode, *grid)
        ring = [[i, (i + 1) % count] for i in range(count)]
        templates = [PERMUTE, ASYNC_PERMUTE, *[SEND] * (mode == "partitions")]
        for template, lists in [
            (BROADCAST, [[0]]),
            *itertools.product(templates, [[[0, 0]], ring]),
        ]:
            results = [[0] * WIDTH for _ in given]
            for devices in flattened(mode, lists, *grid):
                results[devices[-1]] = given[devices[0]]
            body = template.format(x=f"s32[{WIDTH}]", lists=text_of(lists), more=selecting)
            yield case(mode, *grid, body, results)


class GroupModes(CommandTest):
    REDUCE = f"r = s32[{WIDTH}] all-reduce(x), to_apply=sum, replica_groups={{{{0}}}}"

    def test_every_mode_with_every_collective(self):
        cases = [*cases_of_groups(), *cases_that_leave_devices_out()]
        self.save("modes.hlo", "// -----\n".join(cases).encode())
        for backend in BACKENDS:
            done = self.hlorun("--check", "modes.hlo", f"--backend={backend}")
            self.assertIn(f"{len(cases)} passed", done.stdout + done.stderr)

    def test_a_reduction_leaves_no_device_out(self):
        for selecting in [*REDUCING.values(), ", channel_id=1, mode=flattened_id"]:
            done = self.hlorun("-", text=module(2, 2, self.REDUCE + selecting), status=2)
            self.assertIn("of the module's 4 devices in its groups", done.stderr)

    def test_stated_devices_are_partitions_of_the_named_replicas(self):
        text = re.sub("HloModule.*", "", module(1, 1, self.REDUCE + ", channel_id=1"))
        given = f"--input=s32[{WIDTH}] {text_of([1] * WIDTH)}"
        wanted = f"--expected=s32[3,{WIDTH}] {text_of([[3] * WIDTH] * 3)}"
        self.hlorun("-", "--devices=3", given, wanted, text=text)
        done = self.hlorun("-", "--devices=3", text=text.replace("{{0}}", "{{0,1}}"), status=2)
        self.assertIn("not a multiple of the 2 replicas", done.stderr)
