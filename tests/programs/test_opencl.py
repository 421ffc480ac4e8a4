"""The OpenCL library as an installable client driver, on the fabric's simulator."""
import ctypes
import functools
import itertools
import operator
import os
import random
import struct
import subprocess
import threading

import pytest

from compare import PREFIX, ROOT
from opencl_host import CL, Device, Failure, Local, call, info, make, number, status, words


@pytest.fixture(scope="module", name="device")
def fixture_device():
    return Device()


@pytest.fixture(scope="module", name="program")
def fixture_program(device):
    return device.build((ROOT / "tests/programs/opencl/kernels.cl").read_text())


@pytest.fixture(name="pipes")
def fixture_pipes(device):
    made = []
    yield lambda *shape: made.append(device.pipe(*shape)) or made[-1]
    for pipe in made:
        call("ReleaseMemObject", pipe)


def code_of(action, *arguments, **options):
    with pytest.raises(Failure) as caught:
        action(*arguments, **options)
    return caught.value.code


def state_of(event):
    return number("GetEventInfo", event, CL.EVENT_COMMAND_EXECUTION_STATUS)


def test_clinfo_lists_the_device_through_the_installed_icd_file():
    listing = subprocess.run(["clinfo"], check=True, capture_output=True, text=True, env=dict(
        os.environ, OCL_ICD_VENDORS=str(PREFIX / "etc/OpenCL/vendors"), WEFT_MODULES="5")).stdout
    rows = {" ".join(line.split()) for line in listing.splitlines()}
    assert {"Device Name Weft Zynq-7020 fabric (simulated)", "Max compute units 5",
            "Pipe support Yes", "Image support No"} <= rows
    assert "error" not in listing.replace("Error Correction", "")


@pytest.mark.parametrize("seed", range(8))
def test_every_work_item_runs_once_in_its_place(device, program, seed):
    rng = random.Random(seed)
    size, group, offset = ([rng.randint(low, high) for _ in range(3)]
                           for low, high in [(1, 13), (1, 6), (0, 9)])
    out = device.buffer("i", [-1] * (4 * size[0] * size[1] * size[2]))
    device.run(program, "places", out, size=size, group=group, offset=offset)
    expected = []
    for z, y, x in itertools.product(*map(range, reversed(size))):
        facts = [(at + shift, at // width, at % width, min(width, whole - at // width * width))
                 for at, shift, width, whole in zip((x, y, z), offset, group, size)]
        expected += [a + 100 * b + 10000 * c for a, b, c in zip(*facts)]
    assert device.read(out) == expected


def test_groups_have_their_own_local_memory_and_meet_at_barriers(device, program):
    values = random.Random(1).choices(range(1000), k=64 * 40)
    out = device.buffer("i", [0] * 40)
    device.run(program, "group_sums", device.buffer("i", values), out, Local(256), size=[64 * 40],
               group=[64])
    assert device.read(out) == [sum(values[64 * group + 63 - i] * (i + 1) for i in range(64))
                                for group in range(40)]


def test_work_group_functions(device, program):
    values = random.Random(2).choices(range(-50, 50), k=30)
    out = device.buffer("i", [0] * 120)
    device.run(program, "collectives", device.buffer("i", values), out, size=[30], group=[10])
    expected = []
    for group in (values[at:at + 10] for at in (0, 10, 20)):
        for i in range(10):
            expected += [max(group), sum(group[:i + 1]), min(group[:i] + [2**31 - 1]), group[3]]
    assert device.read(out) == expected


def test_asynchronous_copies(device, program):
    out = device.buffer("i", [0] * 64)
    device.run(program, "copy_through_local", device.buffer("i", range(64)), out, size=[64],
               group=[32])
    assert device.read(out) == [2 * (i // 2 + i % 2 * 32) for i in range(64)]


def test_atomics_hold_across_modules(device, program):
    out = device.buffer("i", [0] * 5)
    device.run(program, "count", out, size=[3000])
    squares = functools.reduce(operator.xor, (i * i for i in range(3000)))
    assert device.read(out) == [sum(range(3000)), 2999, squares, 6000, 1]


def test_arguments_by_value(device, program):
    record = ctypes.create_string_buffer(struct.pack("bd9i4x", 2, 0.5, *range(9)), 56)
    out = device.buffer("d", [0])
    device.run(program, "values", ctypes.c_byte(-3), record, (ctypes.c_float * 4)(0, 0, 0, 0.25),
               ctypes.c_long(1 << 40), out)
    assert device.read(out) == [(1 << 40) + 7.75]


def test_division_by_zero_and_overflow_do_not_trap(device, program):
    x = device.buffer("i", [1, 0, -2**31, -1, 0, 0])
    device.run(program, "divide", x)
    assert device.read(x)[5] == 1


def test_printf(device, program, capfd):
    device.run(program, "report", -7)
    ctypes.CDLL(None).fflush(None)
    assert capfd.readouterr().out == (
        "-7  2.50 text 0xff 1,-2,3,4 0.500000,2.000000 -1,7 1099511627776% z\n")


def test_time_follows_recurrences_and_the_ports_bandwidth(device, program):
    turns = 50000
    x = device.buffer("f", [1] * turns)
    # A sum waits four clocks for the adder. Eight bytes a turn pass a port of six bytes a clock.
    assert device.run(program, "accumulate", x, turns) == pytest.approx(4 * turns, rel=0.02)
    assert 8 / 6 * turns < device.run(program, "scale", x, turns) < 2 * turns


def test_a_range_is_split_over_the_modules(device, program):
    x = device.buffer("I", range(64))
    together = device.run(program, "churn", x, size=[64], group=[64])
    assert together / device.run(program, "churn", x, size=[64], group=[8]) > 7


@pytest.mark.parametrize("seed", range(8))
def test_a_pipeline_keeps_its_packets_in_order(device, program, pipes, seed):
    rng = random.Random(seed)
    batch = rng.randint(1, 9)
    count = batch * rng.randint(1, 200)
    # The deepest does not fit the block RAM.
    first, second = (pipes(4, batch + rng.choice([0, 1, 20, 300000])) for _ in range(2))
    out = device.buffer("i", [0] * count)
    stages = [("produce", first, count), ("square", first, second, count, batch),
              ("consume", second, out, count)]
    for stage in rng.sample(stages, 3):
        device.start(program, *stage, queue=device.unordered)
    call("Finish", device.unordered)
    assert device.read(out) == [i * i for i in range(count)]


def test_reservations_take_effect_in_their_order(device, program, pipes):
    pipe, counts, out = pipes(4, 2), device.buffer("i", [9] * 3), device.buffer("i", [0, 0])
    device.run(program, "commit_backwards", pipe, counts)
    device.run(program, "consume", pipe, out, 2)
    assert (device.read(counts), device.read(out)) == ([0, 0, 2], [1, 2])


def test_a_kernel_may_give_up_on_an_empty_pipe(device, program, pipes):
    tries = device.buffer("i", [0])
    device.run(program, "poll_for", pipes(4, 1), tries, 5000)
    assert device.read(tries) == [5000]


def test_another_thread_may_start_the_producer(device, program, pipes):
    pipe, out = pipes(4, 2), device.buffer("i", [0] * 9)
    late = threading.Timer(0.05, lambda: device.start(program, "produce", pipe, 9,
                                                      queue=device.unordered))
    late.start()
    device.run(program, "consume", pipe, out, 9)
    late.join()
    assert device.read(out) == list(range(9))


def test_kernels_nest_deeper_than_there_are_modules(device, program):
    device.use_device_queue(256 << 10)
    leaves = device.buffer("i", [1] * 1500)
    device.run(program, "split", leaves, 0, 1500)
    assert device.read(leaves) == [1 + i for i in range(1500)]


def test_more_children_than_the_units_queue_holds(device, program):
    device.use_device_queue(256 << 10)
    x = device.buffer("i", [0])
    device.run(program, "flood", x, 2000)
    assert device.read(x) == [2000]


def test_children_wait_for_their_events(device, program, capfd):
    device.use_device_queue(16 << 10)
    x = device.buffer("i", [0] * 4096)
    device.run(program, "ordered", x, 0)
    assert device.read(x) == [10 * ((i ^ 63) + 1) for i in range(4096)]
    assert code_of(device.run, program, "ordered", x, -9) == -9
    assert device.read(x) == list(range(4096))
    assert code_of(device.run, program, "ordered", x, 1) == CL.OUT_OF_RESOURCES
    assert "deadlock: kernel 'ordered'" in capfd.readouterr().err


def test_a_full_device_queue_names_the_kernel(device, program, capfd):
    device.use_device_queue(1024)
    x = device.buffer("i", [0, 0])
    assert code_of(device.run, program, "flood", x, 100) == CL.OUT_OF_RESOURCES
    assert ("board fault: kernel 'flood' cannot enqueue a kernel: the device queue is full"
            in capfd.readouterr().err)
    device.run(program, "flood_with_care", x, 100)
    ran, refused = device.read(x)
    assert ran > 0 and refused > 0 and ran + refused == 100
    assert capfd.readouterr().err.count("'flood_with_care' cannot enqueue") == 1


def test_an_access_outside_a_buffer_is_stopped(device, program, capfd):
    x = device.buffer("i", [0] * 10)
    assert code_of(device.run, program, "increment", x, size=[11]) == CL.OUT_OF_RESOURCES
    assert ("kernel 'increment' reads 4 bytes at offset 40 of 'x', which has 40 bytes"
            in capfd.readouterr().err)


@pytest.mark.parametrize("owns_memory", [False, True])
def test_a_missing_flush_names_the_kernel(device, program, capfd, owns_memory):
    own = (ctypes.c_int * 100)()
    x = make("CreateBuffer", device.context, CL.MEM_USE_HOST_PTR * owns_memory, 400,
             own if owns_memory else None)
    for value, unmaps in [(5, True), (7, True), (20, False)]:
        address = make("EnqueueMapBuffer", device.queue, x, 1, CL.MAP_WRITE, 0, 400, 0, None, None)
        ctypes.cast(address, ctypes.POINTER(ctypes.c_int))[50] = value
        if unmaps:
            call("EnqueueUnmapMemObject", device.queue, x, address, 0, None, None)
            device.run(program, "increment", x, size=[100])
            device.run(program, "increment", x, size=[100])
            assert device.read(x, "i")[50] == value + 2
    assert code_of(device.run, program, "increment", x, size=[100]) == CL.OUT_OF_RESOURCES
    assert ("missing cache flush: kernel 'increment' would read stale data from 'x'"
            in capfd.readouterr().err)


@pytest.mark.parametrize("body, message", [
    ("*x = y;", "source.cl:5:6: error: in kernel 'bad': use of undeclared"),
    ("*x = missing(*x);", "source.cl:5:6: error: kernel 'bad' calls 'missing', which is neither"),
    ("*x = forever(*x);", "error: kernel 'bad' calls 'forever', which is recursive"),
    ("extern constant int far; *x = far;", "error: kernel 'bad' uses 'far', which is not defined"),
    ("int a[200000]; a[*x] = 1; *x = a[x[1]];", "kernel 'bad' needs 800000 bytes of block RAM"),
])
def test_a_kernel_that_does_not_compile_is_named(device, body, message):
    source = ("int missing(int); int forever(int n) { return n ? forever(n / 2) * n : 1; }\n"
              "kernel void good(void) {}\nkernel void bad(global int *x)\n{\n%s\n}\n" % body)
    with pytest.raises(Failure) as caught:
        device.build(source)
    code, log = caught.value.args
    assert code == CL.BUILD_PROGRAM_FAILURE and message in log and "'good'" not in log


def test_commands_wait_for_events_and_call_back(device, program):
    x, gate = device.buffer("i", [0]), make("CreateUserEvent", device.context)
    first = device.start(program, "increment", x, queue=device.unordered, after=[gate])
    call("EnqueueBarrierWithWaitList", device.unordered, 0, None, None)
    second = device.start(program, "increment", x, queue=device.unordered)
    assert (state_of(first), state_of(second)) == (CL.QUEUED, CL.QUEUED)
    called = threading.Event()
    notify = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 3)(lambda *_: called.set())
    call("SetEventCallback", second, CL.COMPLETE, notify, None)
    call("SetUserEventStatus", gate, CL.COMPLETE)
    assert called.wait(60) and device.read(x) == [2]

    gate = make("CreateUserEvent", device.context)
    doomed = device.start(program, "increment", x, after=[gate])
    call("SetUserEventStatus", gate, -1)
    assert state_of(doomed) < 0 and device.read(x) == [2]
    polled = device.start(program, "increment", x)
    assert any(state_of(polled) == CL.COMPLETE for _ in range(100))


def test_fills_copies_rectangles_and_parts(device, program):
    whole = device.buffer("i", range(64))
    part = make("CreateSubBuffer", whole, 0, CL.BUFFER_CREATE_TYPE_REGION, words(128, 128))
    device.run(program, "increment", part, size=[32])
    call("EnqueueFillBuffer", device.queue, whole, b"\7\0\0\0", 4, 8, 8, 0, None, None)
    call("EnqueueCopyBufferRect", device.queue, whole, whole, words(0, 4, 0), words(16, 4, 0),
         words(8, 2, 1), 32, 0, 32, 0, 0, None, None)
    expected = [i + (i >= 32) for i in range(64)]
    expected[2:4], expected[36:38], expected[44:46] = [7, 7], [33, 34], [41, 42]
    assert device.read(whole) == expected
    assert status("EnqueueCopyBuffer", device.queue, whole, part, 120, 0, 16, 0, None,
                  None) == CL.MEM_COPY_OVERLAP


def test_programs_link_and_come_back_from_binaries(device):
    header = device.source("int twice(int);")
    parts = [device.source('#include "a/b.h"\nkernel void k(global int *x) { *x = twice(N); }'),
             device.source("int twice(int x) { return 2 * x; }")]
    for part in parts:
        call("CompileProgram", part, 0, None, b'-D N="20 + 1"', 1, words(header),
             ctypes.byref(ctypes.c_char_p(b"a/b.h")), None, None)
    linked = make("LinkProgram", device.context, 0, None, None, 2, words(*parts), None, None)
    binary = ctypes.create_string_buffer(number("GetProgramInfo", linked, CL.PROGRAM_BINARY_SIZES))
    call("GetProgramInfo", linked, CL.PROGRAM_BINARIES, 8, words(ctypes.addressof(binary)), None)
    call("ReleaseProgram", linked)

    def load(size):
        return make("CreateProgramWithBinary", device.context, 1, words(device.id), words(size),
                    words(ctypes.addressof(binary)), None)
    copy, x = load(len(binary)), device.buffer("i", [0])
    call("BuildProgram", copy, 0, None, None, None, None)
    device.run(copy, "k", x)
    assert device.read(x) == [42]
    assert info("GetProgramInfo", copy, CL.PROGRAM_KERNEL_NAMES) == b"k\0"
    assert code_of(load, len(binary) - 1) == CL.INVALID_BINARY


def test_mistakes_get_the_standards_codes(device, program, pipes):
    x, context = device.buffer("i", [0] * 4), device.context
    closed = device.buffer("i", [0], CL.MEM_HOST_NO_ACCESS)
    for expected, action, *arguments in [
        (CL.INVALID_BUFFER_SIZE, make, "CreateBuffer", context, 0, 0, None),
        (CL.INVALID_BUFFER_SIZE, make, "CreateBuffer", context, 0, 1 << 40, None),
        (CL.INVALID_HOST_PTR, make, "CreateBuffer", context, CL.MEM_USE_HOST_PTR, 4, None),
        (CL.INVALID_CONTEXT, make, "CreateBuffer", device.queue, 0, 4, None),
        (CL.MISALIGNED_SUB_BUFFER_OFFSET, make, "CreateSubBuffer", x, 0,
         CL.BUFFER_CREATE_TYPE_REGION, words(4, 4)),
        (CL.INVALID_PIPE_SIZE, device.pipe, 4097, 1),
        (CL.OUT_OF_RESOURCES, lambda: [pipes(4, 1) for _ in range(33)]),
        (CL.INVALID_VALUE, device.new_queue, CL.QUEUE_ON_DEVICE),
        (CL.INVALID_OPERATION, device.read, closed),
        (CL.INVALID_VALUE, call, "EnqueueReadBuffer", device.queue, x, 1, 2**64 - 4, 8, words(0), 0,
         None, None),
        (CL.INVALID_BUILD_OPTIONS, device.build, "", "-fplugin=x"),
        (CL.BUILD_PROGRAM_FAILURE, device.build, "kernel void k(image2d_t picture) {}", ""),
        (CL.INVALID_KERNEL_NAME, device.kernel, program, "absent"),
        (CL.INVALID_ARG_SIZE, device.kernel, program, "increment", 1),
        (CL.INVALID_MEM_OBJECT, device.kernel, program, "produce", x),
        (CL.INVALID_ARG_INDEX, device.kernel, program, "increment", x, x),
        (CL.INVALID_KERNEL_ARGS, device.start, program, "increment"),
        (CL.OUT_OF_RESOURCES, device.start, program, "group_sums", x, x, Local(1 << 20)),
        (CL.INVALID_WORK_GROUP_SIZE, functools.partial(device.start, size=[32, 32], group=[32, 32]),
         program, "increment", x),
        (CL.INVALID_OPERATION, make, "CreateImage", context, 0, None, None, None),
        (CL.INVALID_OPERATION, make, "CreateProgramWithIL", context, b"1234", 4),
    ]:
        assert code_of(action, *arguments) == expected, arguments


def test_a_marker_waits_for_what_a_barrier_with_a_list_let_pass(device):
    queue = device.new_queue(CL.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
    slow, quick = (make("CreateUserEvent", device.context) for _ in range(2))
    everything = ctypes.c_void_p()
    call("EnqueueMarkerWithWaitList", queue, 1, words(slow), None)
    call("EnqueueBarrierWithWaitList", queue, 1, words(quick), None)
    call("EnqueueMarkerWithWaitList", queue, 0, None, ctypes.byref(everything))
    call("SetUserEventStatus", quick, CL.COMPLETE)
    assert state_of(everything) > CL.COMPLETE
    call("SetUserEventStatus", slow, CL.COMPLETE)
    assert state_of(everything) == CL.COMPLETE
