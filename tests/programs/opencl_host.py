"""Drives the installable client driver through Debian's ICD loader, with the names of CL/cl.h."""
import array
import ctypes
import os
import pathlib
import re
import types

from compare import PREFIX

DRIVER = PREFIX / "lib/weft/opencl/libweft-opencl.so"

os.environ["OCL_ICD_VENDORS"] = str(DRIVER)
library = ctypes.CDLL("libOpenCL.so.1")

CL = types.SimpleNamespace(**{
    name: 1 << int(bit) if bit else int(number, 0) for name, bit, number in re.findall(
        r"#define CL_(\w+)\s+(?:\(1 << (\d+)\)|(-?(?:0x)?[\dA-F]+)\s)",
        pathlib.Path("/usr/include/CL/cl.h").read_text())})


class Failure(Exception):
    @property
    def code(self):
        return self.args[0]


def _words(arguments):
    """Every integer and pointer fits a register, so they can all be passed as pointers."""
    return [ctypes.c_void_p(each) if isinstance(each, int) else each for each in arguments]


def status(name, *arguments):
    function = getattr(library, "cl" + name)
    function.restype = ctypes.c_int
    return function(*_words(arguments))


def call(name, *arguments):
    code = status(name, *arguments)
    if code:
        raise Failure(code, name)


def make(name, *arguments):
    function = getattr(library, "cl" + name)
    function.restype = ctypes.c_void_p
    code = ctypes.c_int()
    made = ctypes.c_void_p(function(*_words(arguments), ctypes.byref(code)))
    if code.value:
        raise Failure(code.value, name)
    return made


def info(name, *arguments):
    size = ctypes.c_size_t()
    call(name, *arguments, 0, None, ctypes.byref(size))
    value = ctypes.create_string_buffer(size.value)
    call(name, *arguments, size.value, value, None)
    return value.raw


def number(name, *arguments):
    return int.from_bytes(info(name, *arguments), "little", signed=True)


def words(*values):
    return (ctypes.c_void_p * len(values))(*values)


class Local(int):
    """The size of a local argument."""


class Device:
    def __init__(self):
        platform, self.id = ctypes.c_void_p(), ctypes.c_void_p()
        call("GetPlatformIDs", 1, ctypes.byref(platform), None)
        call("GetDeviceIDs", platform, CL.DEVICE_TYPE_ALL, 1, ctypes.byref(self.id), None)
        self.context = make("CreateContext", None, 1, ctypes.byref(self.id), None, None)
        self.queue = self.new_queue(CL.QUEUE_PROFILING_ENABLE)
        self.unordered = self.new_queue(CL.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)

    def new_queue(self, flags, *more):
        return make("CreateCommandQueueWithProperties", self.context, self.id,
                    words(CL.QUEUE_PROPERTIES, flags, *more, 0))

    def use_device_queue(self, size):
        queue = self.new_queue(CL.QUEUE_ON_DEVICE | CL.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE,
                               CL.QUEUE_SIZE, size)
        call("SetDefaultDeviceCommandQueue", self.context, self.id, queue)

    def source(self, text):
        return make("CreateProgramWithSource", self.context, 1,
                    ctypes.byref(ctypes.c_char_p(text.encode())), None)

    def log(self, program):
        return info("GetProgramBuildInfo", program, self.id, CL.PROGRAM_BUILD_LOG).decode()

    def build(self, text, options="-cl-std=CL3.0"):
        program = self.source(text)
        code = status("BuildProgram", program, 0, None, options.encode(), None, None)
        if code:
            raise Failure(code, self.log(program))
        return program

    def buffer(self, code, values, flags=0):
        data = array.array(code, values).tobytes()
        buffer = make("CreateBuffer", self.context, flags | CL.MEM_COPY_HOST_PTR, len(data), data)
        buffer.code = code
        return buffer

    def pipe(self, packet_bytes, depth):
        return make("CreatePipe", self.context, 0, packet_bytes, depth, None)

    def read(self, buffer, code=None):
        data = ctypes.create_string_buffer(number("GetMemObjectInfo", buffer, CL.MEM_SIZE))
        call("EnqueueReadBuffer", self.queue, buffer, 1, 0, len(data), data, 0, None, None)
        return array.array(code or buffer.code, data.raw).tolist()

    def kernel(self, program, name, *arguments):
        kernel = make("CreateKernel", program, name.encode())
        for index, argument in enumerate(arguments):
            if isinstance(argument, Local):
                call("SetKernelArg", kernel, index, argument, None)
            else:
                value = ctypes.c_int(argument) if isinstance(argument, int) else argument
                call("SetKernelArg", kernel, index, ctypes.sizeof(value), ctypes.byref(value))
        return kernel

    def start(self, program, name, *arguments, size=(1,), group=None, offset=None, queue=None,
              after=()):
        kernel, event = self.kernel(program, name, *arguments), ctypes.c_void_p()
        try:
            call("EnqueueNDRangeKernel", queue or self.queue, kernel, len(size),
                 offset and words(*offset), words(*size), group and words(*group), len(after),
                 words(*after) if after else None, ctypes.byref(event))
        finally:
            call("ReleaseKernel", kernel)
        return event

    def run(self, *arguments, **options):
        """Returns the launch's length in clocks."""
        event = self.start(*arguments, **options)
        call("Finish", self.queue)
        start, end = (number("GetEventProfilingInfo", event, name)
                      for name in (CL.PROFILING_COMMAND_START, CL.PROFILING_COMMAND_END))
        return (end - start) // 5
