//! A model as one function of a programming language.

use std::collections::HashMap;

use super::expression::{Notation, summands};
use super::names::Names;
use crate::model::Model;
use crate::term::Variable;

/// How a language writes statements. The caller indents them.
pub(super) trait Language: Notation {
    /// Keywords, and every name that the generated code needs for itself.
    const RESERVED: &str;
    /// Whether arguments may have capitals.
    const KEEPS_CASE: bool;
    /// Completes "A level that the fit never saw …".
    const ON_UNSEEN_LEVEL: &str;

    fn string(text: &str) -> String;

    /// 1.0 where the argument `name` equals the string literal `level`, and 0.0 elsewhere.
    fn indicator(name: &str, level: &str) -> String;

    fn define(name: &str, value: &str) -> String;

    fn accumulate(sum: &str, sign: char, magnitude: &str) -> String {
        format!("{sum} {sign}= {magnitude};")
    }

    /// Puts the signature, the checks of the arguments and the return around the statements.
    fn assemble(function: &Function) -> String;
}

/// The parts of an exported function.
pub(super) struct Function {
    /// Lines for line comments. Users' text in them is quoted, so it cannot end or continue one.
    pub(super) description: Vec<String>,
    pub(super) arguments: Vec<Argument>,
    /// The variable to which the statements add. It must start at zero.
    pub(super) sum: String,
    pub(super) statements: Vec<String>,
}

/// One column.
pub(super) struct Argument {
    pub(super) name: String,
    /// A categorical column's levels, as string literals.
    pub(super) levels: Option<Vec<String>>,
}

/// The source of a function that computes what [`Model::predict`] does.
pub(super) fn source<L: Language>(model: &Model) -> String {
    let columns = model.columns();
    let cased = |text: &str| if L::KEEPS_CASE { text.to_owned() } else { text.to_lowercase() };
    let mut names = Names::avoiding(L::RESERVED);
    let identifiers = names.claim_all(&columns.iter().map(|c| cased(c)).collect::<Vec<_>>());
    let sum = names.claim(&cased(&model.target));

    let identifier_of: HashMap<&str, &String> = columns.iter().copied().zip(&identifiers).collect();
    let variable = |variable: &Variable| {
        let name = identifier_of[variable.column()];
        match variable {
            Variable::Column(_) => name.clone(),
            Variable::Indicator { level, .. } => L::indicator(name, &L::string(level)),
        }
    };
    let mut statements = Vec::new();
    for summand in summands::<L>(model, &mut names, variable) {
        statements.extend(summand.definitions.iter().map(|(name, value)| L::define(name, value)));
        statements.push(L::accumulate(&sum, summand.sign, &summand.magnitude));
    }

    let mut description = vec![format!("Predicts {:?}. Exported by sr.", model.target)];
    let mut arguments = Vec::new();
    for (&column, name) in columns.iter().zip(identifiers) {
        let levels = model.levels.get(column);
        let kind = if levels.is_some() { "categorical column" } else { "column" };
        description.push(format!("  {name}: the {kind} {column:?}"));
        let levels = levels.map(|levels| levels.iter().map(|level| L::string(level)).collect());
        arguments.push(Argument { name, levels });
    }
    description.push("Gives NaN where an input is NaN or the equation is not finite.".to_owned());
    if arguments.iter().any(|argument| argument.levels.is_some()) {
        description.push(format!("A level that the fit never saw {}.", L::ON_UNSEEN_LEVEL));
    }
    L::assemble(&Function { description, arguments, sum, statements })
}

/// Each line of each text, after `prefix` and before a line break.
pub(super) fn prefixed(prefix: &str, texts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut block = String::new();
    for text in texts {
        block.extend(text.as_ref().lines().flat_map(|line| [prefix, line, "\n"]));
    }
    block
}
