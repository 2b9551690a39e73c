//! Terms and equations, typeset. They are HTML because browsers do not break MathML into lines.

use maud::{Markup, html};
use sr_model::Model;
use sr_model::internal::{Binary, Fitted, LeftSide, Term, Unary, Variable, shortest};

use crate::text::{counted, label};

/// A longer sum is no longer read as a formula.
const MOST_SUMMANDS: usize = 24;

/// How tightly an expression binds, loosest first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Binding {
    Sum,
    Product,
    Power,
    Atom,
}

pub(crate) fn term(term: &Term) -> Markup {
    html! { span.math { (expression(term)) } }
}

pub(crate) fn equation(model: &Model) -> Markup {
    let model = &model.rounded(model.digits());
    let with_coefficient = |(term, &coefficient): (&Term, &f64)| {
        (coefficient < 0.0, html! { (number(coefficient.abs())) (factor(term)) })
    };
    let summands: Vec<(bool, Markup)> = match model.written_out() {
        Some(written) => written
            .iter()
            .map(|(is_negative, term)| {
                (
                    *is_negative,
                    at_least(if *is_negative { Binding::Product } else { Binding::Sum }, term),
                )
            })
            .collect(),
        None => model
            .terms
            .iter()
            .zip(model.coefficients())
            .take(MOST_SUMMANDS)
            .map(with_coefficient)
            .collect(),
    };
    html! {
        p.equation.math {
            span { (left_side(model)) " =" }
            @for (place, (is_negative, summand)) in summands.into_iter().take(MOST_SUMMANDS).enumerate() {
                " "
                span {
                    (match (place, is_negative) {
                        (0, false) => "",
                        (0, true) => "−",
                        (_, false) => "+\u{a0}",
                        (_, true) => "−\u{a0}",
                    })
                    (summand)
                }
            }
            @if model.size() > MOST_SUMMANDS {
                " " span { "+ … (" (counted(model.size() - MOST_SUMMANDS, "more term")) ")" }
            }
            @if let Some(limits) = model.written_limits() { ", limited to " (limits) }
            @if let Some(column) = model.per() { ", for each " (name(column)) }
            @for (place, parameter) in model.stated_parameters().enumerate() {
                (if place == 0 { ", where " } else { ", " })
                span { (name(parameter.name())) " = " (number(parameter.value())) }
            }
        }
    }
}

/// A term as it follows its coefficient.
fn factor(term: &Term) -> Markup {
    match term {
        _ if *term == Term::ONE => html! {},
        Term::Binary(Binary::Div, above, below) if **above == Term::ONE => {
            html! { "/" (at_least(Binding::Power, below)) }
        }
        _ => html! { "·" (at_least(Binding::Product, term)) },
    }
}

/// A column or parameter. One that could be read as an expression, such as `a+b`, gets a box.
pub(crate) fn name(name: &str) -> Markup {
    let is_word = name.starts_with(|c: char| !c.is_numeric())
        && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    html! { var class=[(!is_word).then_some("boxed")] { (label(name)) } }
}

fn left_side(model: &Model) -> Markup {
    let target = name(model.target());
    match model.left {
        LeftSide::Value => match model.fitted() {
            Fitted::Value(term) => expression(&term),
            Fitted::Logit(term, level) => {
                html! { "logit P(" (expression(&term)) " = " bdi { (label(level)) } ")" }
            }
            Fitted::LogMean(term) => html! { "ln E[" (expression(&term)) "]" },
        },
        LeftSide::Sample => html! { (target) "[" var { "t" } "]" },
        LeftSide::Derivative => html! { "d\u{200a}" (target) "/d" var { "t" } },
    }
}

/// With every digit that it has.
fn number(value: f64) -> Markup {
    let text = shortest(value).replace('-', "−");
    let (digits, exponent) = text.split_once('e').map_or((&*text, None), |(a, b)| (a, Some(b)));
    html! { (digits) @if let Some(exponent) = exponent { "×10" sup { (exponent) } } }
}

fn binding(term: &Term) -> Binding {
    match term {
        Term::Binary(Binary::Add | Binary::Sub, ..) | Term::Unary(Unary::Neg, _) => Binding::Sum,
        // It shows the sign of its first factor, and so binds as a negation does.
        Term::Binary(Binary::Mul | Binary::Div, left, _) if is_signed(left) => Binding::Sum,
        Term::Binary(Binary::Mul | Binary::Div, ..) => Binding::Product,
        Term::Number(value) if shortest(*value).contains('e') => Binding::Product,
        Term::Binary(Binary::Pow, ..) | Term::Unary(Unary::Sqrt | Unary::Cbrt, _) => Binding::Power,
        _ => Binding::Atom,
    }
}

fn is_signed(term: &Term) -> bool {
    match term {
        Term::Binary(Binary::Mul | Binary::Div, left, _) => is_signed(left),
        _ => matches!(term, Term::Unary(Unary::Neg, _)),
    }
}

fn at_least(least: Binding, term: &Term) -> Markup {
    if binding(term) < least {
        html! { "(" (expression(term)) ")" }
    } else {
        expression(term)
    }
}

fn expression(term: &Term) -> Markup {
    if let Some((left, relation, right)) = term.as_threshold() {
        return html! { "I(" (expression(left)) " " (relation.symbol()) " " (expression(right)) ")" };
    }
    match term {
        Term::Number(value) => number(*value),
        Term::Pi => html! { "π" },
        Term::Parameter(symbol, _) | Term::Variable(Variable::Column(symbol)) => name(symbol),
        Term::Variable(Variable::Lag { column, lag }) => {
            html! { (name(column)) "[" var { "t" } @if *lag > 0 { "−" (lag) } "]" }
        }
        Term::Variable(Variable::Indicator { column, level }) => {
            html! { "I(" (name(column)) " = " bdi { (label(level)) } ")" }
        }
        Term::Unary(function, argument) => unary(*function, argument),
        Term::Binary(function, left, right) => binary(*function, left, right),
    }
}

fn unary(function: Unary, argument: &Term) -> Markup {
    html! {
        @match function {
            Unary::Neg => { "−" (at_least(Binding::Product, argument)) }
            Unary::Abs => { "|" (expression(argument)) "|" }
            Unary::Sqrt => { "√" span.radicand { (expression(argument)) } }
            Unary::Cbrt => { "∛" span.radicand { (expression(argument)) } }
            Unary::Log => { "ln(" (expression(argument)) ")" }
            Unary::Log10 => { "log" sub { "10" } "(" (expression(argument)) ")" }
            _ => { (function.name()) "(" (expression(argument)) ")" }
        }
    }
}

fn binary(function: Binary, left: &Term, right: &Term) -> Markup {
    // A leading minus needs no brackets of its own: −a·b is the same either way.
    let first_factor =
        || at_least(if is_signed(left) { Binding::Sum } else { Binding::Product }, left);
    html! {
        @match function {
            Binary::Add => { (expression(left)) " + " (at_least(Binding::Product, right)) }
            Binary::Sub => { (expression(left)) " − " (at_least(Binding::Product, right)) }
            Binary::Mul => { (first_factor()) "·" (at_least(Binding::Power, right)) }
            Binary::Div => { (first_factor()) "/" (at_least(Binding::Power, right)) }
            Binary::Pow => { (at_least(Binding::Atom, left)) sup { (expression(right)) } }
            _ => { (function.name()) "(" (expression(left)) ", " (expression(right)) ")" }
        }
    }
}
