"""C on an emulated Cortex-M, with its cycles counted.

Unicorn runs the instructions but knows no cycles. So each instruction that ran is priced by its class, after
Arm's timing tables for the core, with a one-cycle multiplier and memory that has no wait states.
"""

import struct
from bisect import bisect_right
from collections import Counter
from itertools import pairwise

import unicorn
from elftools.elf.elffile import ELFFile
from unicorn import arm_const as arm

from tests.firmware.builds import STRICT, ZIG, compile_c

CORES = {
    "M0+": ("thumb-freestanding-eabi", "cortex_m0plus"),
    "M4": ("thumb-freestanding-eabi", "cortex_m4"),
    "M4F": ("thumb-freestanding-eabihf", "cortex_m4+vfp4d16sp"),
}
RETURN, RAM, BUFFERS, STACK_TOP = 0x100, 0x2000_0000, 0x2008_0000, 0x2010_0000
STACK_ROOM, PAINT = 0x10000, b"\xa5"
LINKER_SCRIPT = """SECTIONS {
    . = 0x1000; .text : { KEEP(*(.text.%s*)) *(.text*) *(.rodata*) }
    . = 0x20000000; .data : { *(.data*) } .bss : { KEEP(*(.bss.state_*)) *(.bss*) }
    /DISCARD/ : { *(.ARM.exidx*) }
}"""
ARGUMENTS = (arm.UC_ARM_REG_R0, arm.UC_ARM_REG_R1, arm.UC_ARM_REG_R2)


def cycles_of(first, second):
    """An instruction of one halfword, or two, apart from refilling the pipeline after a branch."""
    if first < 0xE800:
        if 0x4800 <= first < 0xA000:  # A load or a store.
            return 2
        if first >> 12 == 0xC:  # LDM, STM
            return 1 + (first & 0xFF).bit_count()
        return 1 + (first & 0x1FF).bit_count() if first & 0xF600 == 0xB400 else 1  # PUSH, POP
    if first & 0xFE40 == 0xE800:  # LDM.W, STM.W
        return 1 + second.bit_count()
    if first & 0xFE40 == 0xE840:  # LDRD, STRD, TBB
        return 3
    if first & 0xFF20 == 0xED00 or first & 0xFE00 == 0xF800:  # VLDR, VSTR, LDR.W, STR.W
        return 2
    if first & 0xFE00 == 0xEC00:  # VLDM, VSTM, VPUSH, VPOP
        return 1 + (second & 0xFF)
    if first & 0xFFB0 == 0xEE80 and not second & 0x10:  # VDIV
        return 14
    if first & 0xFFB0 in (0xEE00, 0xEE10, 0xEE90, 0xEEA0) and not second & 0x10:  # Multiply and accumulate.
        return 3
    if first & 0xFFD0 == 0xFB90:  # SDIV and UDIV take 2 to 12.
        return 7
    return 2 if first & 0xF800 == 0xF000 and second & 0xD000 == 0xD000 else 1  # BL


class Chip:
    """It keeps the functions whose names start with `prefix`, and the variables named state_..."""

    def __init__(self, core, source, prefix, optimise="-Os"):
        target, cpu = CORES[core]
        script, built = source.with_suffix(".ld"), source.with_name(f"{source.stem}-{cpu}.elf")
        script.write_text(LINKER_SCRIPT % prefix)
        flags = [
            "-std=c99",
            *STRICT,
            optimise,
            "-g",
            "-fomit-frame-pointer",
            "-fno-sanitize=undefined",
            "-ffunction-sections",
            "-fdata-sections",
        ]
        linking = [f"-Wl,-T,{script}", "-Wl,--gc-sections", "-Wl,-e,0"]
        compile_c(
            "-target", target, f"-mcpu={cpu}", *flags, *linking, source, "-o", built, compiler=[*ZIG, "cc"]
        )
        self._refill = 1 if core == "M0+" else 2
        self._machine = machine = unicorn.Uc(
            unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB | unicorn.UC_MODE_MCLASS
        )
        machine.ctl_set_cpu_model(arm.UC_CPU_ARM_CORTEX_M0 if core == "M0+" else arm.UC_CPU_ARM_CORTEX_M4)
        machine.mem_map(0, 1 << 22)
        machine.mem_map(RAM, STACK_TOP - RAM)
        self.flash = self.stack = 0
        with built.open("rb") as file:
            elf = ELFFile(file)
            for section in elf.iter_sections():
                if section["sh_flags"] & 2 and section["sh_type"] != "SHT_NOBITS":
                    machine.mem_write(section["sh_addr"], section.data())
                    self.flash += section["sh_size"]
            symbols = list(elf.get_section_by_name(".symtab").iter_symbols())
        self.address = {symbol.name: symbol["st_value"] for symbol in symbols}
        self.size = {symbol.name: symbol["st_size"] for symbol in symbols}
        self._functions = sorted(
            (s["st_value"] & ~1, s.name) for s in symbols if s["st_info"]["type"] == "STT_FUNC"
        )
        self._blocks = blocks = []
        machine.hook_add(unicorn.UC_HOOK_BLOCK, lambda _, start, size, __: blocks.append(start << 12 | size))
        self.profile = Counter()
        """The cycles so far in each function."""

    def write(self, data):
        self._machine.mem_write(BUFFERS, bytes(data))
        return BUFFERS

    def read(self, size):
        return bytes(self._machine.mem_read(BUFFERS, size))

    def variable(self, name):
        return bytes(self._machine.mem_read(self.address[name], self.size[name]))

    def call(self, name, *arguments):
        """The result, and the cycles that it took."""
        machine = self._machine
        machine.mem_write(STACK_TOP - STACK_ROOM, PAINT * STACK_ROOM)
        for register, value in zip(ARGUMENTS, arguments, strict=False):
            machine.reg_write(register, value)
        machine.reg_write(arm.UC_ARM_REG_SP, STACK_TOP)
        machine.reg_write(arm.UC_ARM_REG_LR, RETURN | 1)
        self._blocks.clear()
        machine.emu_start(self.address[name] | 1, RETURN)
        self.stack = max(self.stack, len(machine.mem_read(STACK_TOP - STACK_ROOM, STACK_ROOM).lstrip(PAINT)))
        total = 0
        for (block, following), count in Counter(pairwise([*self._blocks, 0])).items():
            start, size = block >> 12, block & 0xFFF
            cycles = count * (
                self._block_cycles(start, size) + self._refill * (following >> 12 != start + size)
            )
            self.profile[self._functions[bisect_right(self._functions, (start, "~")) - 1][1]] += cycles
            total += cycles
        (result,) = struct.unpack("i", struct.pack("I", machine.reg_read(ARGUMENTS[0])))
        return result, total

    def _block_cycles(self, start, size):
        halfwords = iter(struct.unpack(f"<{size // 2}H", self._machine.mem_read(start, size)))
        return sum(cycles_of(first, next(halfwords) if first >= 0xE800 else 0) for first in halfwords)
