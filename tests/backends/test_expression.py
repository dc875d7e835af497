"""Scalar expressions parse as C does."""

import pytest

from rushlight.devices import Expression


@pytest.mark.parametrize(
    ("text", "bracketed"),
    [
        ("a - b - c * -d", "((a - b) - (c * (-d)))"),
        ("a < b | c != c & ~d", "((a < b) | ((c != c) & (~d)))"),
        ("a ? b ? 1 : 2 : c ? 1e-3 : NAN", "(a ? (b ? 1 : 2) : (c ? 1e-3 : NAN))"),
        ("pow(a + 0.5, (b)) << 2", "(pow((a + 0.5), b) << 2)"),
    ],
)
def test_precedence_is_that_of_c(text, bracketed):
    assert Expression.parse(text).source() == bracketed
    assert Expression.parse(bracketed) == Expression.parse(text)


def test_each_kind_of_node_has_its_own_spelling():
    expression = Expression.parse("exp(exp) * 2 + x1 * exp")
    assert expression.names() == ("exp", "x1")
    assert expression.source(name=str.upper, literal="{}f".format, function="m::{}".format) == (
        "((m::exp(EXP) * 2f) + (X1 * EXP))"
    )


@pytest.mark.parametrize("text", ["a / 2", "a * 0.5", "a * 1e3", "a == INFINITY", "exp(a)", "a << b", "a % b"])
def test_what_does_not_suit_integers(text):
    assert not Expression.parse(text).suits_integers()
    assert Expression.parse("a < 0 ? fabs(a) * 2 : ~a").suits_integers()


@pytest.mark.parametrize("text", ["", "a +", "a b", "(a", "a ? b", "f(a,)", "a && b", "a; b", "a = b"])
def test_bad_text_is_named(text):
    with pytest.raises(ValueError, match="in the scalar expression"):
        Expression.parse(text)
