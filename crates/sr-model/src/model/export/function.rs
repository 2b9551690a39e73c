//! A model as one function of a programming language.

use super::expression::{Notation, signed, summands};
use super::names::{Names, argument_name, identifier, lag_name};
use super::outcome;
use crate::error::{Result, setting_error};
use crate::model::{LeftSide, Model};
use crate::term::Variable;
use crate::text::quoted;

/// How a language writes statements. The caller indents them.
pub(super) trait Language: Notation {
    /// Keywords, and every name that the generated code needs for itself.
    const RESERVED: &str;
    /// Whether arguments may have capitals.
    const KEEPS_CASE: bool;
    /// Completes "A level that the fit never saw …".
    const ON_UNSEEN_LEVEL: &str;
    const BETWEEN_FUNCTIONS: &str = "\n";
    /// Starts a line comment. In a doc comment, users' text would be read as Markdown.
    const COMMENT: &str = "// ";

    /// Whether `predict` is a function of its own, which must not be hidden.
    const HAS_PREDICT: bool = false;
    /// Whether a file offers only its first function, so that several need an [`entry`](Self::entry).
    const NEEDS_ENTRY: bool = false;
    /// Longer names are cut, with room for a number after them.
    const LONGEST_NAME: usize = usize::MAX;

    /// The function that calls all the `functions`.
    fn entry(_name: &str, _functions: &[String], _arguments: &[Argument]) -> String {
        String::new()
    }

    /// The imports that stand before all functions.
    fn preamble(_arguments: &[Argument]) -> &'static str {
        ""
    }

    fn string(text: &str) -> String;

    /// 1.0 where the argument `name` equals the string literal `level`, and 0.0 elsewhere.
    fn indicator(name: &str, level: &str) -> String;

    fn define(name: &str, value: &str) -> String;

    fn accumulate(sum: &str, sign: char, magnitude: &str) -> String {
        format!("{sum} {sign}= {magnitude};")
    }

    /// Puts the signature, the checks of the arguments and the return around `body`, which adds to
    /// the variable `sum`. That must start at zero.
    fn assemble(function: &str, arguments: &[Argument], sum: &str, body: &[String]) -> String;
}

/// One column, or one lag of it.
pub(super) struct Argument {
    pub(super) name: String,
    /// A categorical column's levels, as string literals.
    pub(super) levels: Option<Vec<String>>,
}

impl Argument {
    /// The names of `arguments`, as in a call.
    pub(super) fn list(arguments: &[Self]) -> String {
        Vec::from_iter(arguments.iter().map(|argument| &*argument.name)).join(", ")
    }
}

/// Refuses a `name` that no function of the language can have.
pub(super) fn check_name<L: Language>(name: &str) -> Result<()> {
    let problem = if identifier(name) != name {
        "must be ASCII letters and digits with single underscores between them, and begin with a letter".to_owned()
    } else if name.len() > L::LONGEST_NAME {
        format!("is longer than {} characters", L::LONGEST_NAME)
    } else if L::RESERVED.split_whitespace().any(|word| word == name) {
        "is a word that the language or the exported code needs".to_owned()
    } else {
        return Ok(());
    };
    Err(setting_error("name", format!("{} {problem}", quoted(name))))
}

/// The source of one function a model, which computes its right-hand side. All take the same
/// arguments.
pub(super) fn source<L: Language>(
    models: &[Model],
    variables: &[&Variable],
    name: Option<&str>,
) -> String {
    let (mut names, stem) =
        (Names::avoiding(L::RESERVED, L::LONGEST_NAME), name.unwrap_or("predict"));
    let entry =
        (L::NEEDS_ENTRY && models.len() > 1).then(|| names.claim(name.unwrap_or("predict_all")));
    let function_names = match (models, name) {
        ([_], Some(name)) => vec![names.claim(name)],
        ([_], None) if !L::HAS_PREDICT => vec![stem.to_owned()],
        _ => names
            .claim_all(models.iter().map(|model| format!("{stem}_{}", cased::<L>(&model.target)))),
    };
    let inputs = inputs(variables);
    let wanted = inputs.iter().map(|variable| cased::<L>(&argument_name(variable)));
    let identifiers = names.claim_all(wanted);

    let variable = |variable: &Variable| {
        let name = &identifiers[place_among(&inputs, variable)];
        match variable {
            Variable::Column(_) | Variable::Lag { .. } => name.clone(),
            Variable::Indicator { level, .. } => L::indicator(name, &L::string(level)),
        }
    };
    let (arguments, notes) = describe::<L>(models, &inputs, &identifiers);

    let entry = entry.map(|name| L::entry(&name, &function_names, &arguments)).unwrap_or_default();

    let function = |(model, name): (&Model, String)| {
        let sum = names.claim(&cased::<L>(&match model.left {
            LeftSide::Value => model.target.clone(),
            LeftSide::Sample => lag_name(&model.target, 0),
            LeftSide::Derivative => format!("d{}_dt", model.target),
        }));
        let wanted = model.parameters.iter().map(|parameter| cased::<L>(parameter.name()));
        let parameters: Vec<String> = wanted.map(|name| names.claim(&name)).collect();
        let values = model.parameters.iter().map(|parameter| signed::<L>(parameter.value));
        let mut statements: Vec<String> =
            parameters.iter().zip(values).map(|(name, value)| L::define(name, &value)).collect();
        for summand in summands::<L>(model, |name| names.claim(name), variable, &parameters) {
            statements
                .extend(summand.definitions.iter().map(|(name, value)| L::define(name, value)));
            statements.push(L::accumulate(&sum, summand.sign, &summand.magnitude));
        }
        // Users' text in these is quoted, so it cannot end or continue a comment.
        let summary = format!("Predicts {}. Exported by sr.", outcome(model));
        let comment = prefixed(L::COMMENT, [&summary].into_iter().chain(&notes));
        comment + &L::assemble(&name, &arguments, &sum, &statements)
    };
    let functions: Vec<String> = models.iter().zip(function_names).map(function).collect();
    L::preamble(&arguments).to_owned() + &entry + &functions.join(L::BETWEEN_FUNCTIONS)
}

/// One variable for each argument, since the indicators of a column share one.
pub(super) fn inputs<'a>(variables: &[&'a Variable]) -> Vec<&'a Variable> {
    let mut inputs = variables.to_vec();
    inputs.dedup_by_key(|variable| (variable.column(), variable.lag()));
    inputs
}

/// The place of the one of `inputs` that gives `variable`.
pub(super) fn place_among(inputs: &[&Variable], variable: &Variable) -> usize {
    let gives =
        |input: &&Variable| (input.column(), input.lag()) == (variable.column(), variable.lag());
    inputs.iter().position(gives).expect("the inputs hold all that the terms read")
}

/// Those of a categorical `input`.
pub(super) fn levels_of<'a>(models: &'a [Model], input: &Variable) -> Option<&'a Vec<String>> {
    models.iter().find_map(|model| model.levels.get(input.column()))
}

fn cased<L: Language>(text: &str) -> String {
    if L::KEEPS_CASE { text.to_owned() } else { text.to_lowercase() }
}

/// The arguments, and the lines that explain them.
fn describe<L: Language>(
    models: &[Model],
    inputs: &[&Variable],
    identifiers: &[String],
) -> (Vec<Argument>, Vec<String>) {
    let (mut arguments, mut notes) = (Vec::new(), Vec::new());
    for (variable, name) in inputs.iter().zip(identifiers) {
        let column = variable.column();
        let levels = levels_of(models, variable);
        let kind = if levels.is_some() { "categorical column" } else { "column" };
        let step = match variable {
            Variable::Lag { lag: 0, .. } => " at step t".to_owned(),
            Variable::Lag { lag, .. } => format!(" at step t-{lag}"),
            _ => String::new(),
        };
        notes.push(format!("  {name}: the {kind} {column:?}{step}"));
        let levels = levels.map(|levels| levels.iter().map(|level| L::string(level)).collect());
        arguments.push(Argument { name: name.clone(), levels });
    }
    notes.push("Gives NaN where an input is NaN or the equation is not finite.".to_owned());
    if arguments.iter().any(|argument| argument.levels.is_some()) {
        notes.push(format!("A level that the fit never saw {}.", L::ON_UNSEEN_LEVEL));
    }
    (arguments, notes)
}

/// Each line of each text, after `prefix` and before a line break.
pub(super) fn prefixed(prefix: &str, texts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut block = String::new();
    for text in texts {
        block.extend(text.as_ref().lines().flat_map(|line| [prefix, line, "\n"]));
    }
    block
}
