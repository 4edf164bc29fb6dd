"""Runs the inline PTX of the tensor-core paths on the CPU target.

`translate` reads each asm statement as the assembler would, and writes a call of the model of its
instruction. So the instruction's text and the order of its operands are under test too. Proxy
fences and the rounding of the tensor cores' sums are not modelled.
"""

import re
from pathlib import Path

_PARTS = [Path(__file__).with_name(name) for name in ("layouts.h", "copies.h", "products.h")]
# Outside such a namespace, the loader would share the model's state among all kernels.
HEADER = "namespace {\n" + "".join(map(Path.read_text, _PARTS)) + "}\n"
FAULT = "PTX MODEL:"

#: For each instruction, the call that models it. $ stands for its operands.
INSTRUCTIONS = {
    r"isspacep\.global": "is_global($)",
    r"elect\.sync": "elect(%0)",
    r"cp\.async\.cg\.shared\.global": "copy($)",
    r"cp\.async\.commit_group": "copy_commit()",
    r"cp\.async\.wait_group": "copy_wait($)",
    r"ldmatrix\.sync\.aligned\.m8n8\.x4\.shared\.b16": "load_matrices(false, $)",
    r"ldmatrix\.sync\.aligned\.m8n8\.x4\.trans\.shared\.b16": "load_matrices(true, $)",
    r"mma\.sync\.aligned\.m16n8k(\d+)\.row\.col\.([fs]32)\.(\w+)\.(\w+)\.\2": (
        r"warp_product(\1, ptx::\3, ptx::\4, $)"
    ),
    r"cvt\.rn\.(b?f16)x2\.f32": r"narrow_pair(ptx::\1, $)",
    r"max\.NaN\.f32": "extreme(true, $)",
    r"min\.NaN\.f32": "extreme(false, $)",
    r"fence\.proxy\.async(\.shared::cta)?": "dawdle()",
    r"prefetch\.tensormap": "dawdle()",
    r"mbarrier\.init\.shared::cta\.b64": "barrier_init($)",
    r"mbarrier\.inval\.shared::cta\.b64": "barrier_end($)",
    r"mbarrier\.arrive(\.expect_tx)?\.shared::cta\.b64": "barrier_arrive($)",
    r"mbarrier\.try_wait\.parity\.shared::cta\.b64": "barrier_wait($)",
    r"cp\.async\.bulk\.tensor\.(\d)d\.shared::cluster\.global\.mbarrier::complete_tx::bytes": (
        r"bulk_load(\1, $)"
    ),
    r"cp\.async\.bulk\.tensor\.(\d)d\.global\.shared::cta\.bulk_group": r"bulk_store(\1, $)",
    r"cp\.async\.bulk\.commit_group": "bulk_commit()",
    r"cp\.async\.bulk\.wait_group\.read": "bulk_wait_read($)",
    r"cp\.async\.bulk\.wait_group": "bulk_wait($)",
    r"wgmma\.fence\.sync\.aligned": "group_fence()",
    r"wgmma\.commit_group\.sync\.aligned": "group_commit()",
    r"wgmma\.wait_group\.sync\.aligned": "group_wait($)",
    r"wgmma\.mma_async\.sync\.aligned\.m64n(\d+)k(\d+)\.[fs]32\.(\w+)\.(\w+)": (
        r"group_product(\1, \2, ptx::\3, ptx::\4, $)"
    ),
}
_ASM = re.compile(r'\basm(?: volatile)?\(\s*((?:"[^"]*"\s*)+)(.*?)\);', re.DOTALL)
_OPERAND = re.compile(r'"([=+]?[a-z])"\(')


def _operands(text):
    """Return the constraint and the C++ of each operand."""
    found = []
    for match in _OPERAND.finditer(text):
        end, depth = match.end(), 1
        while depth:
            depth += {"(": 1, ")": -1}.get(text[end], 0)
            end += 1
        found.append((match[1], text[match.end() - 1 : end]))
    return found


def _call(ptx):
    statements = [part.strip() for part in re.split(r";|\w+: ", ptx.strip("{} "))]
    # A predicate is either an instruction's input, or its output on the way to a register.
    predicate = re.search(r"setp\.ne\.b32 p, (%\d+), 0|selp\.u32 (%\d+), 1, 0, p", ptx)
    for statement in statements:
        name, _, operands = statement.partition(" ")
        for pattern, call in INSTRUCTIONS.items():
            if match := re.fullmatch(pattern, name):
                if predicate:
                    operands = re.sub(r"\bp\b", predicate[1] or predicate[2], operands)
                operands = re.sub(r"^[_p], |[\[\]]", "", operands)
                operands = re.sub(r"\{(.*?)\}", r"ptx::Registers(\1)", operands)
                return match.expand(call).replace("$", operands)
    raise AssertionError(f"the model has no instruction for {ptx!r}")


def _statement(match):
    ptx, operands = "".join(re.findall(r'"([^"]*)"', match[1])), _operands(match[2])
    if not ptx:
        pinned = ", ".join(text for constraint, text in operands if constraint[0] == "+")
        return f"ptx::pin(ptx::Registers({pinned}));"
    return "ptx::" + re.sub(r"%(\d+)", lambda n: operands[int(n[1])][1], _call(ptx)) + ";"


def translate(source):
    """Return the C++ with calls of the model in place of its asm statements."""
    return HEADER + _ASM.sub(_statement, source)
