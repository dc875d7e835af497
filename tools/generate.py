"""Writes the files that derive from the operator table: its index, the stubs, and lists in the docs.

With --check it writes nothing, and fails if any of them is stale.
"""

import ast
import inspect
import runpy
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import rushlight._api as api
from rushlight._dispatch.binding import positional_parameters, spreads_sizes
from rushlight._dispatch.documentation import docstring, plain_overloads, python_name
from rushlight._dispatch.results import result_type
from rushlight._dispatch.table import Operator, all_operators, packets
from rushlight._operators.declare import forms
from rushlight.schema import Kind, Type

ROOT = Path(__file__).parents[1]

GENERATED = "# Generated from the operator table by `make stubs`.\n# ruff: noqa\n"
HEADER = f"""{GENERATED}\
# mypy: disable-error-code="misc, overload-overlap, overload-cannot-match, override"
import builtins
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn, Self, TypeVar, overload

from rushlight import return_types
from rushlight._core import dtypes, formats
from rushlight._core.device import device as Device
from rushlight._core.dtypes import dtype as DType
from rushlight._core.generator import Generator
from rushlight._core.storage import Array, UntypedStorage
from rushlight._core.tensor import Tensor
from rushlight._dispatch.table import Function
from rushlight._autograd.graph import Node, RemovableHandle

_Bool = builtins.bool
_Int = builtins.int
_Float = builtins.float
_Number = builtins.complex
_Subclass = TypeVar("_Subclass", bound=Tensor)
"""
ANNOTATIONS = {
    "Tensor": "Tensor",
    "Scalar": "_Number",
    "int": "_Int",
    "SymInt": "_Int",
    "float": "_Float",
    "bool": "_Bool",
    "str": "str",
    "ScalarType": "DType",
    "Layout": "formats.layout",
    "MemoryFormat": "formats.memory_format",
    "Device": "Device | str",
    "Generator": "Generator",
    "Storage": "UntypedStorage",
    "Any": "object",
}


def annotation(type_: Type) -> str:
    item = ANNOTATIONS[type_.base]
    listed = f"Sequence[{item}{' | None' * type_.has_optional_items}]" + f" | {item}" * bool(type_.length)
    return (listed if type_.is_list else item) + " | None" * type_.is_optional


def returned(type_: Type) -> str:
    item = "Any" if type_.base == "Scalar" else ANNOTATIONS[type_.base]
    return f"tuple[{item}, ...]" if type_.is_list else item


def result_annotation(operator: Operator) -> str:
    results = [returned(each.type) for each in operator.schema.returns]
    if named := result_type(operator):
        return f"return_types.{named.__name__}"
    return "None" if not results else results[0] if len(results) == 1 else f"tuple[{', '.join(results)}]"


def signatures(operator: Operator, is_method: bool, has_out: bool) -> Iterator[str]:
    def parameter(argument, may_default=True) -> str:
        if is_method and argument.name == "self":
            return "self"
        has_default = may_default and (argument.default or (argument.is_keyword_only and argument.type.is_optional))
        return f"{python_name(argument, is_method)}: {annotation(argument.type)}{' = ...' * bool(has_default)}"

    arguments = positional_parameters(operator, is_method)
    positional = [parameter(each, all(later.default for later in arguments[at:])) for at, each in enumerate(arguments)]
    keywords = [parameter(each) for each in operator.schema.arguments if each.is_keyword_only]
    keywords += ["out: Any = ..."] * has_out + ["requires_grad: _Bool = ..."] * operator._traits.is_factory
    result = result_annotation(operator)
    yield f"({', '.join([*positional, *['*'] * bool(keywords), *keywords])}) -> {result}"
    if spreads_sizes(arguments):
        yield f"({', '.join([*positional[:-1], f'*{arguments[-1].name}: _Int', *keywords])}) -> {result}"


def definitions(public: str, name: str, is_method: bool) -> list[str]:
    operators = packets["aten", name]._operators
    has_out = not is_method and any(each.schema.kind is Kind.OUT for each in operators)
    plain = plain_overloads(operators, is_method)
    found = list(dict.fromkeys(text for each in plain for text in signatures(each, is_method, has_out)))
    lines = []
    for index, text in enumerate(found):  # Editors show the first overload's docstring for those that have none.
        doc = "" if index or public.startswith("_") else docstring(public, operators, is_method, lists_forms=False)
        lines += [*["@overload"] * (len(found) > 1), *documented(f"def {public}{text}:", doc)]
    return lines


def documented(header: str, doc: str) -> list[str]:
    if not doc:
        return [f"{header} ..."]
    quoted = doc.replace("\\", "\\\\") + ("\n" if "\n" in doc or doc.endswith('"') else "")
    return [header, *textwrap.indent(f'"""{quoted}"""', "    ").splitlines()]


def summary(name: str) -> str:
    return inspect.cleandoc(packets["aten", name]._operators[0].__doc__).partition("\n")[0]


def special_definition(public: str, name: str) -> str:
    operands = [each for each in packets["aten", name]._operators[0].schema.arguments if not each.default]
    other = "object" if public in ("__eq__", "__ne__") else "Tensor | _Number"
    return f"def {public}(self{f', other: {other}' * (len(operands) > 1)}) -> Tensor: ..."


def special_methods() -> dict[str, tuple[str, bool]]:
    """For each special method, the name of its operator and whether it swaps the operands."""
    declared = {public: (name, False) for public, name in forms.methods.items() if public.startswith("__")}
    derived = {}
    for public, (name, _) in declared.items():
        stem = public.strip("_")
        if hasattr(int, f"__r{stem}__") or stem == "matmul":
            # Where the order does not matter, the number can stay second and needs no wrapping.
            derived[f"__r{stem}__"] = (name, stem not in ("add", "mul", "and", "or", "xor"))
            if ("aten", f"{name}_") in packets:
                derived[f"__i{stem}__"] = (f"{name}_", False)
    return derived | declared


def names_by_family() -> dict[str, set[str]]:
    """The operators that each file declares. Each is run again, with its declarations noted and not entered."""
    all_operators()
    families = {}
    for name, module in list(sys.modules.items()):
        if name.count(".") == 3 and name.startswith("rushlight._operators.") and ".declare." not in name:
            with mock.patch.multiple(forms, packets={}, define=mock.Mock(side_effect=lambda operator: operator)):
                runpy.run_path(module.__file__, run_name=name)
                declared = {call.args[0]._name for call in forms.define.call_args_list}
            if declared:
                families[name.removeprefix("rushlight._operators.")] = declared
    return families


def index() -> str:
    def words(listed: list[str]) -> str:
        lines = textwrap.wrap(" ".join(sorted(listed)), 108)
        return "(\n" + "".join(f'        " {line} "\n' for line in lines) + "    )"

    def listing(names: dict[str, str]) -> str:
        return words([public if public == name else f"{public}={name}" for public, name in names.items()])

    families = names_by_family()
    specials = special_methods().items()
    listings = {
        "FUNCTIONS": forms.functions,
        "METHODS": forms.methods | {public: name for public, (name, swaps) in specials if not swaps},
        "REFLECTED_METHODS": {public: name for public, (name, swaps) in specials if swaps},
        "PROPERTIES": forms.properties,
        "SETTERS": forms.setters,
    }
    return (
        '"""Where each operator is declared, and its public names. Generated from the table by `make stubs`."""\n\n'
        + "FAMILIES = {\n"
        + "".join(f'    "{family}": {words(list(names))},\n' for family, names in sorted(families.items()))
        + "}\n"
        + "".join(f"{title} = {listing(names)}\n".replace("\n    ", "\n") for title, names in listings.items())
        + "PROPERTY_SUMMARIES = {\n"
        + "".join(f"    {public!r}: {summary(name)!r},\n" for public, name in sorted(forms.properties.items()))
        + "}\n"
    )


def handwritten_definitions(methods: type) -> Iterator[str]:
    class Qualify(ast.NodeTransformer):
        """In the class, `bool`, `int`, `float` and `type` are methods."""

        def visit_Name(self, node: ast.Name) -> ast.Name:
            return ast.Name(f"builtins.{node.id}") if node.id in ("bool", "int", "float", "type") else node

    def parsed(definition: object) -> ast.stmt:
        return ast.parse(textwrap.dedent(inspect.getsource(definition))).body[0]

    def stub(node: ast.FunctionDef) -> list[str]:
        node.body = node.body[:1] if ast.get_docstring(node) else [ast.Expr(ast.Constant(...))]
        node.args.defaults = [ast.Constant(...) for _ in node.args.defaults]
        return ast.unparse(Qualify().visit(node)).replace(":\n    ...", ": ...").splitlines()

    functions = [node for node in parsed(methods).body if isinstance(node, ast.FunctionDef)]
    for node in functions:
        yield from () if node.name == "__repr__" else stub(node)  # A subclass's need not take our keyword.
    for name, member in vars(methods).items():  # those that are defined elsewhere, and assigned here
        if inspect.isroutine(member) and all(node.name != name for node in functions):
            node = parsed(inspect.unwrap(member))
            node.name, node.decorator_list = name, [ast.Name("classmethod")] * isinstance(member, classmethod)
            yield from stub(node)


def function_stubs() -> str:
    names = {name: name for namespace, name in packets if namespace == "aten" and not name.startswith("__")}
    lines = [
        line for public, name in sorted((names | forms.functions).items()) for line in definitions(public, name, False)
    ]
    exported = "".join(f'    "{name}",\n' for name in sorted(forms.functions))
    return f"{HEADER}\n__all__ = [\n{exported}]\n\n" + "\n".join(lines) + "\n"


def method_stubs() -> str:
    lines = [line for methods in api.HANDWRITTEN for line in handwritten_definitions(methods)]
    for public in sorted(forms.properties):
        lines += ["@property", *documented(f"def {public}(self) -> Tensor:", summary(forms.properties[public]))]
        if public in forms.setters:
            lines += [f"@{public}.setter", f"def {public}(self, value: Tensor | _Number) -> None: ..."]
    lines += [special_definition(public, name) for public, (name, _) in sorted(special_methods().items())]
    for public, name in sorted(forms.methods.items()):
        lines += [] if public.startswith("__") else definitions(public, name, True)
    return f"{HEADER}\nclass TensorMethods:\n" + textwrap.indent("\n".join(lines), "    ") + "\n"


def result_stubs() -> str:
    named = {
        each._name: each.schema.returns
        for each in reversed(all_operators())
        if result_type(each) and each.schema.kind is not Kind.OUT
    }
    classes = [
        f"\nclass {name}(NamedTuple):\n" + "".join(f"    {each.name}: {returned(each.type)}\n" for each in returns)
        for name, returns in sorted(named.items())
    ]
    return f"{GENERATED}from typing import NamedTuple\n\nfrom rushlight._core.tensor import Tensor\n" + "".join(classes)


def reference() -> str:
    text = (
        "# Operator reference\n\n"
        "Generated from the declarations by `make stubs`. `rushlight explain NAME` shows an operator in full, "
        "with its in-place and `out=` forms.\n"
    )
    for (namespace, name), packet in sorted(packets.items()):
        listed = [each for each in packet._operators if each.schema.kind is not Kind.OUT]
        is_derived = all(each._traits.functional for each in listed) and not listed[
            0
        ]._traits.functional._name.startswith("_")
        is_shown_elsewhere = is_derived and listed[0]._traits.functional._name in forms.functions
        if namespace != "aten" or name.startswith("_") or "_backward" in name or is_shown_elsewhere:
            continue
        schemas = "\n".join(str(each.schema).removeprefix("aten::") for each in listed)
        facts = [f"`{tag.name}`" for tag in listed[0].tags]
        facts += ["in place"] * (("aten", f"{name}_") in packets) + ["`out=`"] * (len(listed) < len(packet._operators))
        text += f"\n## {name}\n\n{inspect.cleandoc(listed[0].__doc__)}\n\n```text\n{schemas}\n```\n"
        text += f"\n{' · '.join(facts)}\n" * bool(facts)
    return text


def ragged_manual(path: Path) -> str:
    """The manual, with the list of the operators that loop in its last block."""
    from rushlight._transforms.ragged.routing import always_loops

    def loops(operator: Operator) -> bool:
        takes_dense = any(each.type.is_tensor for each in operator.schema.arguments) and not operator.is_view
        return operator.schema.kind is Kind.FUNCTIONAL and takes_dense and always_loops(operator)

    public = [each for each in all_operators() if each.namespace == "aten" and each.schema.kind is not Kind.OUT]
    names = {each._name for each in public} - {each._name for each in public if not loops(each)}
    listed = textwrap.fill(" ".join(sorted(name for name in names if not name.startswith("_"))), 120)
    return f"{path.read_text('utf-8').rpartition('```text')[0]}```text\n{listed}\n```\n"


def main() -> int:
    files = {
        ROOT / "src/rushlight/_operators/_index.py": index(),
        ROOT / "src/rushlight/_operators/aten.pyi": function_stubs(),
        ROOT / "src/rushlight/_core/tensor_methods.pyi": method_stubs(),
        ROOT / "src/rushlight/return_types.pyi": result_stubs(),
        ROOT / "docs/operators.md": reference(),
        ROOT / "docs/ragged.md": ragged_manual(ROOT / "docs/ragged.md"),
    }
    stale = [path for path, text in files.items() if not path.exists() or path.read_text("utf-8") != text]
    for path in stale:
        if "--check" in sys.argv:
            print(f"{path.relative_to(ROOT)} is stale; run `make stubs`", file=sys.stderr)
        else:
            path.write_text(files[path], "utf-8")
    return int(bool(stale) and "--check" in sys.argv)


if __name__ == "__main__":
    sys.exit(main())
