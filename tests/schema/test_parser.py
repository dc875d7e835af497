import pickle
from pathlib import Path

import pytest
import torchgen
import yaml
from hypothesis import given
from hypothesis import strategies as st
from torchgen.model import FunctionSchema

from rushlight.schema import Aliasing, Kind, SchemaError, parse


def test_every_schema_of_pytorch_prints_back_and_has_its_kind():
    path = Path(torchgen.__file__).parent / "packaged/ATen/native/native_functions.yaml"
    texts = [entry["func"] for entry in yaml.load(path.read_text(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))]
    assert len(texts) == 2584
    for text in texts:
        schema = parse(text)
        assert (str(schema), schema.kind.name.lower()) == (text, FunctionSchema.parse(text).kind().name)


def test_the_parts_of_a_schema():
    schema = parse(
        "lib::f.g(Tensor(a -> *) x, int[2]? k=[1,-2], *, str s='a\\'b', Tensor?[] y) -> (Tensor(a)[] v, int)"
    )
    x, k, s, y = schema.arguments
    assert (schema.namespace, schema.name, schema.overload) == ("lib", "f", "g")
    assert (x.type.alias.sets, x.type.alias.after) == (("a",), ("*",))
    assert (k.type.length, k.type.is_optional, k.default.value, k.is_keyword_only) == (2, True, (1, -2), False)
    assert (s.default.value, s.is_keyword_only, y.type.has_optional_items) == ("a'b", True, True)
    assert [each.name for each in schema.returns] == ["v", ""]
    assert schema.aliased_argument(schema.returns[0]) is x


@pytest.mark.parametrize(
    ("text", "kind", "aliasing"),
    [
        ("f(Tensor(a) x) -> Tensor(a?)", Kind.FUNCTIONAL, Aliasing.SOMETIMES),
        ("f(Tensor(a) x) -> (Tensor(a))", Kind.FUNCTIONAL, Aliasing.ALWAYS),
        ("f_(Tensor(a!) x) -> Tensor(a!)", Kind.INPLACE, Aliasing.NEVER),
        ("wipe(Tensor(a!) x) -> ()", Kind.MUTABLE, Aliasing.NEVER),
        ("f.out(*, Tensor(a!) out) -> Tensor(a!)", Kind.OUT, Aliasing.NEVER),
    ],
)
def test_kind_and_aliasing(text, kind, aliasing):
    schema = parse(text)
    assert (str(schema), schema.kind, schema.aliasing) == (text, kind, aliasing)


def test_a_schema_is_a_frozen_value():
    schema = parse("f(Tensor x,int y = 1)->Tensor")
    assert {schema} == {parse("f(Tensor x, int y=1) -> Tensor"), pickle.loads(pickle.dumps(schema))}
    with pytest.raises(AttributeError):
        schema.name = "g"


@pytest.mark.parametrize(
    "marked",
    [
        "^",
        "f(^Tensr x) -> Tensor",
        "f(Tensor^) -> Tensor",
        "f(Tensor x ^Tensor y) -> Tensor",
        "f(Tensor x, int ^x) -> Tensor",
        "f(Tensor x)^",
        "f(Tensor x) -> Tensor y ^z",
        "f(Tensor x) -> ^Tensor(a)",
        "f(Tensor(a) x) -> ^Tensor(a!)",
        "f(^Tensor(a?) x) -> Tensor",
        "f(int x=^1.5) -> ()",
        "f(int x=^None) -> ()",
        "f(int[^0] x) -> ()",
        "f(int x=^__import__('os')) -> ()",
        "f(*, int x, ^*, int y) -> ()",
        "f(int ^é) -> ()",
        "f(str x=^'open) -> ()",
    ],
)
def test_a_malformed_schema_is_refused_at_its_fault(marked):
    with pytest.raises(SchemaError) as raised:
        parse(marked.replace("^", ""))
    assert raised.value.position == marked.index("^")
    assert str(raised.value).splitlines()[-1] == " " * (2 + marked.index("^")) + "^"


@given(st.integers(0, 80), st.integers(0, 4), st.text("()[]*,.!?=->| aT1'\"\\\n", max_size=3))
def test_a_mutated_schema_parses_stably_or_is_refused(start, length, inserted):
    text = "f.g(Tensor(a!) self, int[2]? k=[1,2], *, str s='x') -> (Tensor(a!) v, Tensor[])"
    try:
        schema = parse(text[:start] + inserted + text[start + length :])
    except SchemaError:
        return
    assert parse(str(schema)) == schema
