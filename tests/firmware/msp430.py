"""C on mspdebug's simulator of the MSP430, with its cycles counted. Only benchmarks use it."""

import re
import subprocess

import numpy as np
from elftools.elf.elffile import ELFFile

from tests.firmware.builds import ZIG

START, JOB = 0x200, 0xB000
SCRIPT = f"""SECTIONS {{
    . = {START}; .text : {{ *(.text*) *(.rodata*) }} /DISCARD/ : {{ *(.eh_frame*) }} .bss : {{ *(.bss*) }}
}}"""
# The multiplier is a peripheral. With no C library at hand, the compiler's few routines are written here.
BEFORE = r"""
#include <stdint.h>
#define PRODUCT(half) uint16_t r; \
    __asm__("mov %1,&0x130\n mov %2,&0x138\n mov &" #half ",%0" : "=r"(r) : "r"(a), "r"(b)); return r;
static inline uint16_t high(uint16_t a, uint16_t b) { PRODUCT(0x13C) }
static inline uint16_t low(uint16_t a, uint16_t b) { PRODUCT(0x13A) }
uint16_t __mspabi_mpyi(uint16_t a, uint16_t b) { return low(a, b); }
uint32_t __mspabi_mpyl(uint32_t a, uint32_t b)
{
    const uint16_t top = high(a, b) + low(a >> 16, b) + low(a, b >> 16);
    return (uint32_t)top << 16 | low(a, b);
}
#define WSNMERGE_HIGH high
void *memcpy(void *to, const void *from, unsigned n)
{
    for (volatile char *at = to; n--;) *at++ = *(const char *)from++;
    return to;
}
void *memset(void *to, int byte, unsigned n) { for (volatile char *at = to; n--;) *at++ = byte; return to; }
"""
AFTER = r"""
__attribute__((noinline)) void mark(void) { __asm__ volatile("nop" ::: "memory"); }
int (*volatile step)(const int16_t *);
void run(void)
{
    for (;;) mark(), step = wsnmerge_take, step(JOB), mark(), step = wsnmerge_send, step(JOB);
}
__asm__(".section .text.s,\"ax\"\n.global _start\n_start: mov #0xFF00,r1\n call #run\n"
        ".global __mspabi_slll\n1: add r12,r12\n addc r13,r13\n__mspabi_slll: sub.b #1,r14\n jc 1b\n ret\n"
        ".global __mspabi_srll\n2: clrc\n rrc r13\n rrc r12\n__mspabi_srll: sub.b #1,r14\n jc 2b\n ret\n");
""".replace("JOB", f"(const int16_t *){JOB}")


def on_msp430(source, jobs, sent):
    """As `cells_node.on_chip`, for the cycles alone."""
    code, built, linked, image, script = (
        source.with_name(f"msp430.{suffix}") for suffix in ("c", "o", "elf", "bin", "ld")
    )
    code.write_text(BEFORE + source.read_text() + AFTER)
    script.write_text(SCRIPT)
    flags = ["-O2", "-g0", "-w", "-fomit-frame-pointer", "-fno-builtin", "-fno-sanitize=undefined"]
    subprocess.run(
        [*ZIG, "cc", "-target", "msp430-freestanding", *flags, "-c", code, "-o", built], check=True
    )
    subprocess.run([*ZIG, "ld.lld", "-T", script, built, "-o", linked], check=True)
    with linked.open("rb") as file:
        elf = ELFFile(file)
        memory = elf.get_section_by_name(".bss")
        assert memory["sh_addr"] + memory["sh_size"] < JOB
        image.write_bytes(elf.get_section_by_name(".text").data().ljust(JOB - START, b"\0"))
        at = {each.name: each["st_value"] for each in elf.get_section_by_name(".symtab").iter_symbols()}
    commands = [
        "simio add tracer t",
        "simio add hwmult m",
        f"load_raw {image} {START}",
        f"setbreak {at['mark']}",
    ]
    for number, (job, message) in enumerate(zip(jobs, sent, strict=True)):
        assert JOB + len(job) < 0xF800
        (path := source.with_name(f"{number}.job")).write_bytes(job)
        commands += [f"load_raw {path} {JOB}", f"set 0 {at['_start']}", *["run", "simio info t"] * 3]
        if message:
            commands.append(f"md {at['state_message']} {len(message)}")
    log = subprocess.run(["mspdebug", "-n", "sim", *commands], capture_output=True, text=True, timeout=300)
    dumped = re.findall(r"^\s+[0-9a-f]{5}:((?: [0-9a-f]{2})+) +\|", log.stdout, re.M)
    assert bytes.fromhex("".join(dumped)) == b"".join(filter(None, sent))
    return np.diff(np.array(re.findall(r"^MCLK:\s*(\d+)", log.stdout, re.M), int).reshape(-1, 3))
