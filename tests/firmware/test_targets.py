"""Headers under -Ofast, and on an emulated AVR."""

import shutil
import subprocess

import numpy as np
import pytest

import wsnmerge as wm
from tests.firmware.builds import CC, STRICT, ZIG, compile_c
from tests.firmware.test_detectors import PAIR, heat_and_damp, logged

STRATEGIES = {
    "bells": {"kind": "merge", "budget": "464 B", "false_alarms_per_week": 500},
    "student": {"kind": "footprints", "votes": "student"},
    "line": {"kind": "averages", "detector": "linear"},
    "oblique": {"kind": "readings", "learner": "svm"},
    "rule": {"kind": "rule", "when": "damp < 55 AND sky = fog OR rise > 9"},
}
RULES = "IF temperature < 1 THEN frost\nIF temperature > 33 THEN heat\nIF humidity > 92 THEN mould\nELSE fine"
# A NaN that the compiler cannot foresee, as a sensor's driver gives it.
GAP = """
#include "rules.h"
static volatile union { uint32_t bits; float value; } gap = {0x7fc00000};
static int wrong_in_a_gap(void)
{
    float readings[2] = {0, 55};

    readings[0] = gap.value;
    return rules_class_name(rules_predict(readings))[1] != 'i' || rules_self_test();
}
"""


@pytest.fixture(scope="module")
def headers(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("targets"), np.random.default_rng(0)
    (x, fire), sky = heat_and_damp(random, 800), random.choice(["sun", "fog"], 800)
    columns = {"heat": x[:, 0], "damp": x[:, 1], "sky": sky, "state": np.where(fire, "fire", "calm")}
    data = logged(folder / "log.csv", np.arange(800) * 9, **columns)
    data |= {"label": "state", "positive": "fire", "derived": {"rise": {"change": "heat", "over": "36 s"}}}
    result = wm.run({"rounds": 1, "data": data, "network": PAIR, "alarms": {}, "strategies": STRATEGIES})
    for name in STRATEGIES:
        wm.export(result, folder / f"{name}.h", strategy=name)
    wm.export(wm.from_rules(RULES, {"temperature": (-10, 40), "humidity": (0, 100)}), folder / "rules.h")
    shape = {"type": "Polygon", "coordinates": [[[0, 0], [6, 0], [6, 9], [0, 0]]]}
    features = [{"type": "Feature", "properties": {"class": "wood"}, "geometry": shape}]
    wm.export(wm.from_geojson({"type": "FeatureCollection", "features": features}), folder / "map.h")
    return folder


@pytest.mark.parametrize("compiler", [CC, [*ZIG, "cc"]], ids=["cc", "clang"])
def test_a_gap_is_seen_under_fast_math(headers, compiler):
    includes = "".join(f'#include "{name}.h"\n' for name in STRATEGIES)
    tests = " + ".join(f"{name}_self_test()" for name in STRATEGIES)
    (headers / "fast.c").write_text(
        f"{includes}{GAP}int main(void) {{ return wrong_in_a_gap() + {tests}; }}\n"
    )
    compile_c("-O2", "-ffast-math", headers / "fast.c", "-o", headers / "fast", compiler=compiler)
    assert subprocess.run([headers / "fast"]).returncode == 0


AVR = """
#include <avr/interrupt.h>
#include <avr/sleep.h>
#include "{name}.h"
static void say(char letter)
{{
    while (!(UCSR0A & 1 << UDRE0)) {{}}
    UDR0 = (uint8_t)letter;
}}
int main(void)
{{
    int wrong = {name}_self_test();
#ifdef RULE_SENSORS
    static rule_state state;
    const float sensors[3][RULE_SENSORS] = {{{{20, 60, 0}}, {{21, 60, 0}}, {{29.5f, 60, 0}}}};

    for (int i = 0; i < 3; i++) wrong += rule_step(&state, 5000000000 + 18000L * i, sensors[i]) != (i == 2);
#endif
    UCSR0B = 1 << TXEN0;
    for (const char *text = wrong ? "wrong\\n" : "right\\n"; *text; text++) say(*text);
    cli();
    sleep_cpu();
}}
"""


@pytest.mark.skipif(not all(map(shutil.which, ["avr-g++", "simavr"])), reason="needs avr-g++ and simavr")
@pytest.mark.parametrize("name", [*STRATEGIES, "map"])
def test_an_arduino_keeps_the_tables_in_flash_and_answers_rightly(headers, name):
    source, built = headers / "avr.cpp", headers / "avr.elf"
    source.write_text(AVR.format(name=name))
    compile_c("-std=gnu++11", *STRICT, "-mmcu=atmega328p", "-Os", source, "-o", built, compiler=["avr-g++"])
    sizes = subprocess.run(["avr-size", built], capture_output=True, text=True).stdout.split()
    assert int(sizes[7]) < 100  # The initialised RAM, of 2,048 B.
    command = ["simavr", "-m", "atmega328p", "-f", "16000000", built]
    ran = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert "right" in ran.stdout + ran.stderr
