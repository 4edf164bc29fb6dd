"""Integers of every width, booleans and floats."""

from __future__ import annotations

from fuzzer.grammar import CORE, KIND, STATEMENT, add, always
from fuzzer.kinds import BOOL, FLOAT, INT, OPTIONAL, UINT64, UNSIGNED

add(KIND, CORE, {always(INT): 6, always(BOOL): 1})
add(KIND, "unsigned", {always(UNSIGNED): 4})
add(KIND, "uint64", {always(UINT64): 4})
add(KIND, "floats", {always(FLOAT): 4})
add(KIND, "exits", {always(OPTIONAL): 1})

add("natural", CORE, {"{0 1 1 2 3 4 7 8 15 97 128 255}": 6, "{256 65535 2147483647}": 1}, leaf=True)
add("literal", CORE, {"{natural}": 6, "(-{1 1 2 3 8 128})": 2}, leaf=True)
add("literal", "widths", {"{2147483648 4294967295 (-2147483648) 1099511627776}": 1}, leaf=True)
add("positive", CORE, {"{1 2 3 4 7 16 97 256 1000003}": 1}, leaf=True)
add("divisor", CORE, {"{positive}": 4, "(-{1 2 3 8})": 1}, leaf=True)
add("divisor", CORE, {"({int} | 1)": 1, "({int} % 5 + 1)": 1, "({int} or 3)": 0.5})
add("shift", CORE, {"{0 1 2 4 7 8 16 31}": 3}, leaf=True)
add("shift", CORE, {"({int} & 7)": 1})
add("comparison", CORE, {"{< <= > >= == !=}": 1}, leaf=True)

add(INT, CORE, {"{name}": 9, "{literal}": 1.5}, leaf=True)
add(
    INT,
    CORE,
    {
        "({int} {+ - + - *} {int})": 8,
        "({int} {+ - *} {literal})": 4,
        "({literal} - {int})": 1,
        "({int} {& | ^} {int})": 2,
        "({int} {// %} {divisor})": 4,
        "({int} {<< >> >>} {shift})": 2,
        "({- - ~ +}{int})": 1,
        "{min max}({int}, {int})": 2,
        "{abs int}({int})": 1,
        "({int} {and or} {int})": 0.7,
        "({int} {+ - *} {bool})": 0.7,
        "note(log, {int})": 2,
    },
)
add(INT, "widths", {"cuda.{threadIdx blockDim}.x": 1, "cuda.grid(1)": 0.5}, leaf=True)
add(
    INT,
    "widths",
    {
        "np.{int8 int16 int32 int64 uint8 uint16 uint32}({int})": 9,
        "({int} ** {2 2 3})": 1,
        "divmod({int}, {divisor})[{0 1}]": 1,
        "operator.{add sub mul xor iadd isub}({int}, {int})": 1,
        "{min max}({int}, {literal}, {int})": 1,
        "({int} >> {32 33 63})": 0.5,
        "math.gcd({int}, {int})": 0.3,
    },
)

add(BOOL, CORE, {"{name}": 3, "({variable_int} {comparison} {literal})": 4}, leaf=True)
add(BOOL, CORE, {"({variable_int} % {2 3} == 0)": 3, "{True False}": 0.2}, leaf=True)
add(
    BOOL,
    CORE,
    {
        "({int} {comparison} {int})": 6,
        "({int} {comparison} {literal})": 4,
        "({int} {< <=} {int} {< <= !=} {int})": 1,
        "({bool} {and or and or & | ^ == !=} {bool})": 3,
        "(not {bool})": 1,
        "(not {int})": 0.5,
        "bool({int})": 0.5,
    },
)

add(UNSIGNED, CORE, {"{name}": 6, "np.{uint8 uint16 uint32}({variable_int})": 2}, leaf=True)
add(UNSIGNED, CORE, {"NIBBLE": 0.3}, leaf=True)
add(
    UNSIGNED,
    "unsigned",
    {
        "({unsigned} {+ + * & | ^} {unsigned})": 8,
        "({unsigned} {// %} ({unsigned} | np.uint8(1)))": 1,
        "{min max}({unsigned}, {unsigned})": 1,
        "np.{uint8 uint16 uint32}({int})": 2,
    },
)
add("product", CORE, {"(np.uint32({int}) * np.uint32({int}))": 1}, leaf=True)
add("product", CORE, {"({unsigned} * {unsigned})": 1}, leaf=True)
add(
    INT,
    "unsigned",
    {
        "{unsigned}": 3,
        "({unsigned} - {natural})": 5,
        "(({unsigned} {>> <<} {shift}) - {literal})": 3,
        "(({unsigned} {& + * // %} {positive}) - {unsigned})": 3,
        "({unsigned} {+ - * & | ^} {int})": 3,
        "({unsigned} {// %} {divisor})": 1,
        "({unsigned} - {unsigned})": 0.5,
        "{min max}({unsigned}, {int})": 2,
        "({unsigned} if {bool} else {int})": 2,
        "({product} {% &} {positive})": 2,
        "({product} // {2 3 97 65536})": 1,
        "({product} >> {1 16 32 33})": 1,
        "({product} % ({unsigned} | np.uint8(1)))": 0.5,
        "({product} {% //} {divisor})": 1,
        "({product} & {int})": 0.5,
        "({int} {// %} ({unsigned} | np.uint8(1)))": 1,
        "({int} {<< >>} ({unsigned} & np.uint8(7)))": 0.5,
        "({unsigned} ** 2 - {int})": 0.5,
        "({int round abs}({unsigned}) - {natural})": 1,
        "(int({unsigned}) - {unsigned})": 1,
        "({- ~}({unsigned} {+ * & //} {positive}))": 1,
        "({unsigned} {or and} {int})": 0.5,
    },
)
add(BOOL, "unsigned", {"({unsigned} {comparison} {int})": 4})
add(FLOAT, "unsigned", {"(({unsigned} % 64 - 32) {/ *} {2 0.5})": 3})

add(UINT64, CORE, {"{name}": 6, "np.uint64({variable_int})": 2}, leaf=True)
add(
    UINT64,
    "uint64",
    {
        "np.uint64({int})": 2,
        "({uint64} {+ * & | ^} {uint64})": 4,
        "({uint64} {+ * & | ^} {natural})": 2,
        "({uint64} {+ & | ^} np.{uint8 uint32}({int}))": 1,
        "({uint64} {// %} {positive})": 2,
        "({uint64} {<< >> >>} {shift})": 2,
        "(np.uint64({uint64}) - {0 1 2})": 1,
        "{min max}({uint64}, {uint64})": 1,
    },
)
add(INT, "uint64", {"np.{int64 int32 uint8}({uint64})": 8})
add(BOOL, "uint64", {"({uint64} {comparison} {int})": 4, "({uint64} {comparison} {uint64})": 2})

add("fraction", CORE, {"{0.0 0.5 1.0 2.0 0.25 3.0 (-1.5) (-2.0)}": 1}, leaf=True)
add(FLOAT, CORE, {"{name}": 6, "{fraction}": 1, "({variable_int} % 16 * 0.5)": 1}, leaf=True)
add(
    FLOAT,
    "floats",
    {
        "({float} {+ - *} {float})": 6,
        "({float} {+ - *} np.{int8 int32 int64}({int} % 8))": 2,
        "({float} {/ // %} {2 4.0 0.5 (-2.0)})": 3,
        "({int} % 64 / {1 2 8})": 1,
        "{abs math.fabs float}({float})": 1,
        "(-{float})": 1,
        "({float} ** 2)": 0.5,
        "{min max}({float}, {float})": 1,
        "np.{float16 float32 float64}({float})": 2,
        "float({int} % 100)": 1,
    },
)
add(INT, "floats", {"{int round}({float})": 5, "int(math.{floor ceil trunc}({float}))": 2})
add(BOOL, "floats", {"({float} {comparison} {float})": 4, "({float} {comparison} {int} % 9)": 2})
add(STATEMENT, "floats", {"{target} {+= -= *=} {float}": 2}, leaf=True, about=always(FLOAT))

add(OPTIONAL, CORE, {"{name}": 3, "maybe({variable_int}, {bool})": 2}, leaf=True)
add(OPTIONAL, "exits", {"({int} if {bool} else None)": 2})
add(INT, "exits", {"({literal} if {name} is None else {name})": 3}, about=always(OPTIONAL))
add(BOOL, "exits", {"({optional} is None)": 2})
