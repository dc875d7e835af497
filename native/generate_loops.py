"""Writes the C++ loop for every scalar expression in the operator table.

python generate_loops.py PACKAGE_ROOT OUTPUT
"""

import json
import os
import sys
from pathlib import Path

C_TYPES = {"float32": "float", "float64": "double", "int64": "Index"}
NARROW_TYPES = {name: f"std::{name}_t" for name in ("int32", "int16", "int8", "uint8")}

HEADER = """// Generated from the operators' scalar expressions by generate_loops.py.
#include "pointwise.h"

namespace rushlight {
namespace {
"""
EXPRESSION = """
struct Expression{index} {{
  static constexpr int arity = {arity};
  static constexpr Index cost = {cost};
  static constexpr bool is_predicate = {is_predicate};
  template <class T>
  static INLINE auto apply({parameters}) {{ return {body}; }}
}};
"""
ENTRIES = """const Register {variable}[] = {{
    {{"{name}", pointwise{of_type}}},
    {{"loop {name}", as_entry(loop{of_type})}},
}};
"""
# Fused programs do not calculate in the narrow integers.
NARROW_ENTRY = """const Register {variable}("{name}", pointwise{of_type});
"""
FOOTER = """
}  // namespace
}  // namespace rushlight
"""


def generate() -> str:
    from rushlight._backends.pointwise import all_loops

    text = HEADER
    for index, (name, (loop, dtypes)) in enumerate(sorted(all_loops().items())):
        text += EXPRESSION.format(
            index=index,
            arity=len(loop.operands),
            cost=1 + 4 * sum(node.kind == "function" for node in loop.expression.nodes()),
            is_predicate=json.dumps(loop.is_predicate),
            parameters=", ".join(f"[[maybe_unused]] Vector<T> {place}" for place in loop.places.values()),
            body=loop.expression.source(
                name=loop.places.__getitem__, literal="splat<T>({})".format, function="math::{}".format
            ),
        )
        for dtype in sorted(each._name for each in dtypes):
            of_type = f"<{(C_TYPES | NARROW_TYPES)[dtype]}, Expression{index}>"
            entries = ENTRIES if dtype in C_TYPES else NARROW_ENTRY
            text += entries.format(variable=f"entries{index}_{dtype}", name=f"{name}:{dtype}", of_type=of_type)
    return text + FOOTER


def main(package_root: str, output: str) -> None:
    os.environ["RUSHLIGHT_KERNELS"] = "reference"
    sys.path.insert(0, package_root)
    # An installed copy of the package, perhaps an older one, must not be what is read.
    sys.meta_path = [finder for finder in sys.meta_path if "rushlight" not in type(finder).__module__]
    text, path = generate(), Path(output)
    if not path.exists() or path.read_text() != text:  # an unchanged file is not compiled again
        path.write_text(text)


if __name__ == "__main__":
    main(*sys.argv[1:])
