"""bfloat16, float8, times and strings. In Python they are NumPy's and ml_dtypes' own scalars."""

from __future__ import annotations

from fuzzer.grammar import CORE, add
from fuzzer.kinds import BOOL, INT

add("brain", CORE, {"BF16({variable_int} % 3000 - 900)": 3, "BF16({0.1 1.5 (-0.3)})": 1}, leaf=True)
add(
    "brain",
    "formats",
    {
        "({brain} {+ - *} {brain})": 6,
        "({brain} * {brain} {+ -} {brain})": 2,
        "({brain} / BF16({3 7 (-0.1)}))": 2,
        "BF16({float8})": 1,
        "({brain} if {bool} else {brain})": 1,
        "BF16({float})": 1,
        "{- abs}({brain})": 1,
    },
)
add("float8", CORE, {"E4M3({variable_int} % 600 - 100)": 2, "E4M3({0.1 0.003})": 1}, leaf=True)
add("float8", "formats", {"({float8} {+ - *} {float8})": 3, "E4M3({brain})": 1})
add("float8", "formats", {"E4M3(E5M2({brain}) {+ *} E5M2({0.3 5}))": 1})
add(INT, "formats", {"in_sixteenths({brain})": 8, "in_sixteenths({float8})": 4})
# Comparing NumPy's scalars gives its own bool, which is no index and adds as "or".
add(BOOL, "formats", {"bool({brain} {comparison} {brain})": 3})
add(BOOL, "formats", {"bool({float8} {comparison} {float8})": 2})

add("span", CORE, {"SPAN({variable_int} % 5000 - 900, {'s' 'h' 'D'})": 6}, leaf=True)
add("span", CORE, {"SPAN('NaT', 'm')": 0.5}, leaf=True)
add("moment", CORE, {"MOMENT({variable_int} % 900 - 99, {'Y' 'M' 'D' 'h'})": 1}, leaf=True)
add(
    "span",
    "times",
    {
        "({span} {+ -} {span})": 4,
        "({span} {* // /} {2 (-3) 7})": 3,
        "({span} % SPAN({7 (-5)}, {'m' 'D'}))": 2,
        "({moment} + SPAN(0, 'h') - {moment})": 3,
        "{- abs}({span})": 1,
    },
)
add("moment", "times", {"({moment} {+ -} {span})": 3, "MOMENT({moment}, {'Y' 'M' 'W'})": 2})
add(INT, "times", {"in_seconds({span})": 10})
add(
    BOOL,
    "times",
    {"bool({span} {comparison} {span})": 3, "bool({moment} {comparison} {moment})": 3},
)

add("word", CORE, {"WORDS[{variable_int} % 5]": 1}, leaf=True)
add(
    "word",
    "strings",
    {"({word} + {word})": 2, "({word} + {'a' 'é'})": 1, "{min max}({word}, {word})": 1},
)
add("word", "strings", {"{word}[{int} % 7 - 3 :]": 2, "({word} if {bool} else {word})": 1})
add(INT, "strings", {"len({word})": 4, "{word}.find({word})": 4})
add(BOOL, "strings", {"({word} {comparison} {word})": 3, "({word} {== < in} {'ab' 'aba' ''})": 2})
add(BOOL, "strings", {"{word}.{startswith endswith}({word})": 2, "bool({word})": 1})
