"""A stand-in for NVIDIA's driver library, called through ctypes as the real one is."""

from collections import namedtuple
from ctypes import CFUNCTYPE, POINTER, c_int, c_size_t, c_void_p, memmove
from types import SimpleNamespace

from gpukselect.backends import cards

# After the name and the GiB come the attributes, in the order of CODES. Clocks are in kHz.
Spec = namedtuple("Spec", "name gib major minor processors clock memory_clock bus float64_ratio")
CODES = 75, 76, 16, 13, 36, 37, 87
H100 = Spec("NVIDIA H100", 80, 9, 0, 132, 1_980_000, 2_619_000, 5120, 2)
V100 = Spec("Tesla V100", 16, 7, 0, 80, 1_530_000, 877_000, 4096, 2)
T4 = Spec("Tesla T4", 15, 7, 5, 40, 1_590_000, 5_001_000, 256, 32)
RTX_3060 = Spec("NVIDIA GeForce RTX 3060", 12, 8, 6, 28, 1_777_000, 7_501_000, 192, 64)
NO_DEVICE = 100


class Driver(SimpleNamespace):
    __hash__ = object.__hash__
    __eq__ = object.__eq__


def install(monkeypatch, specs, version=13_000):
    def writing(kind, value):
        def write(out, *arguments):
            out[0] = value(*arguments)
            return 0

        return CFUNCTYPE(c_int, POINTER(kind), *[c_int] * value.__code__.co_argcount)(write)

    @CFUNCTYPE(c_int, c_void_p, c_int, c_int)
    def name(out, length, device):
        text = specs[device].name.encode()[: length - 1] + b"\0"
        memmove(out, text, len(text))
        return 0

    driver = Driver(
        cuInit=lambda flags: 0 if specs else NO_DEVICE,
        cuDriverGetVersion=writing(c_int, lambda: version),
        cuDeviceGetCount=writing(c_int, lambda: len(specs)),
        cuDeviceGet=writing(c_int, lambda ordinal: ordinal),
        cuDeviceGetName=name,
        cuDeviceTotalMem_v2=writing(c_size_t, lambda device: specs[device].gib * 2**30),
        cuDeviceGetAttribute=writing(c_int, lambda code, at: specs[at][2 + CODES.index(code)]),
    )
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(cards, "_driver", lambda: driver)
