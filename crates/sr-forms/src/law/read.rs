//! A model of another search as a form.

use sr_model::internal::{Binary, Term, Unary};

use crate::data::Data;
use crate::form::{Base, Factor, Product, Sum, fixed, free};

/// The value of a term that reads no column.
fn number(term: &Term) -> Option<f64> {
    match term {
        Term::Number(value) | Term::Parameter(_, value) => Some(*value),
        Term::Pi => Some(std::f64::consts::PI),
        Term::Variable(_) => None,
        Term::Unary(function, a) => Some(function.apply(number(a)?)),
        Term::Binary(function, a, b) => Some(function.apply(number(a)?, number(b)?)),
    }
}

fn read(term: &Term, columns: &[Term], data: &Data) -> Option<Sum> {
    if let Some(value) = number(term) {
        return Some(Product::constant(free(value)).into());
    }
    if let Some(column) = columns.iter().rposition(|column| column == term) {
        return Some(
            Product::new(free(data.scales[column]), vec![Factor::column(column, fixed(1.0))])
                .into(),
        );
    }
    let part = |term: &Term| read(term, columns, data);
    let power = |term: &Term, exponent: f64| Some(Factor::group(part(term)?, fixed(exponent)));
    let factors = match term {
        Term::Unary(Unary::Neg, a) => return Some(part(a)?.scaled(fixed(-1.0))),
        Term::Unary(Unary::Log10, a) => {
            return Some(
                part(&Term::Unary(Unary::Log, a.clone()))?.scaled(free(std::f64::consts::LOG10_E)),
            );
        }
        Term::Unary(Unary::Sqrt, a) => vec![power(a, 0.5)?],
        Term::Unary(function, a) => vec![Factor::call(*function, part(a)?)],
        Term::Binary(Binary::Add, a, b) => return Some(Sum([part(a)?.0, part(b)?.0].concat())),
        Term::Binary(Binary::Sub, a, b) => {
            return Some(Sum([part(a)?.0, part(b)?.scaled(fixed(-1.0)).0].concat()));
        }
        Term::Binary(Binary::Mul, a, b) => vec![power(a, 1.0)?, power(b, 1.0)?],
        Term::Binary(Binary::Div, a, b) => vec![power(a, 1.0)?, power(b, -1.0)?],
        Term::Binary(Binary::Pow, a, b) if b.parameters().is_empty() => vec![power(a, number(b)?)?],
        Term::Binary(Binary::Pow, a, b) => vec![Factor::group(part(a)?, free(number(b)?))],
        Term::Binary(Binary::Hypot, a, b) => {
            vec![Factor::group(Sum(vec![power(a, 2.0)?.into(), power(b, 2.0)?.into()]), fixed(0.5))]
        }
        Term::Binary(function @ (Binary::Min | Binary::Max), a, b) => vec![Factor {
            base: Base::Extreme(*function),
            arguments: vec![part(a)?, part(b)?],
            exponent: fixed(1.0),
        }],
        _ => return None,
    };
    Some(Product::new(fixed(1.0), factors).into())
}

/// `term` as a form on `data`, whose columns hold these terms, unless no form can express it.
pub(crate) fn form_of(term: &Term, columns: &[Term], data: &Data) -> Option<Sum> {
    data.admitted(read(term, columns, data)?.scaled(free(data.target_scale.recip())))
}
