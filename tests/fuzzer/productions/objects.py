"""Python objects that a kernel names or is passed: members of enums, containers and tables."""

from __future__ import annotations

from fuzzer.grammar import CORE, KIND, STATEMENT, add, always
from fuzzer.kinds import BOOL, INT, LEVEL, MODE

add(KIND, "enums", {always(MODE): 2, always(LEVEL): 2})
add(MODE, CORE, {"{name}": 3, "Mode.{WRAP CLAMP MIRROR}": 2}, leaf=True)
add(LEVEL, CORE, {"{name}": 3, "Level.{OFF LOW HIGH}": 2}, leaf=True)
add(INT, "enums", {"{mode}.value": 3, "{level}.value": 1, "int({level})": 1})
add(INT, "enums", {"({level} {+ - *} {int})": 3, "({int} {+ & <<} {level})": 1})
add(
    BOOL,
    "enums",
    {
        "({mode} {== != is} {mode})": 6,
        "({mode} is not {mode})": 1,
        "({mode} {== != is} Side.{LEFT RIGHT})": 3,
        "({mode} {== !=} {1 2 5})": 2,
        "({mode} {== is} {level})": 1,
        "({mode} in (Mode.WRAP, {mode}))": 2,
        "({level} {comparison} {int})": 3,
        "({level} {< == is} {level})": 2,
        "bool({level})": 1,
        "bool({mode})": 0.5,
    },
)
add(
    STATEMENT,
    "enums",
    {"match {mode}:\n    case Mode.{WRAP CLAMP}:\n{case}\n    case {_ Mode.MIRROR}:\n{case}": 1.5},
)

add("access", CORE, {"Access.{READ WRITE}": 2}, leaf=True)
add("access", CORE, {"(Access.READ if {bool} else Access.WRITE)": 2}, leaf=True)
add("flags", CORE, {"{access}": 1, "({access} {| & ^} {access})": 3, "(~{access})": 1}, leaf=True)
add(INT, "enums", {"{flags}.value": 1})
add(BOOL, "enums", {"bool({flags})": 1, "({flags} {== is in} {flags})": 1.5})

add(
    "container", CORE, {"{NO_OPTIONS OPTIONS NO_NAMES NO_TAPS TAPS ORIGIN () '' 'x'}": 1}, leaf=True
)
add(BOOL, "constants", {"bool({container})": 2, "(not {container})": 2}, leaf=True)
add(BOOL, "constants", {"({'gain' 'size'} in OPTIONS)": 1, "({int} in TAPS)": 1})
add(INT, "constants", {"OPTIONS[{'gain' 'bias'}]": 1, "len({container})": 0.5}, leaf=True)
add(
    INT,
    "constants",
    {
        "({int} if {container} else {int})": 3,
        "TAPS[{int} % 3]": 2,
        "TABLE[{int} % 4]": 2,
        "TABLES[{0 1}][{int} % 4]": 3,
        "TABLES[{int} % 2][{0 -1}]": 1,
        "TABLE.{sum max}()": 0.5,
    },
)
