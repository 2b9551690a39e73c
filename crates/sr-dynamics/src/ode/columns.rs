//! Which columns are the time, states and inputs, and the candidates over them.

use sr_core::internal::{Candidates, Recipe, find_columns, unused_warning};
use sr_core::{Library, Missing};
use sr_model::internal::{Term, Variable, data_error, quoted, setting_error};
use sr_model::{Diagnostic, Differentiation, Result, Table};

/// What a fit of differential equations needs beyond the settings of any fit.
#[derive(Clone, Debug, Default)]
pub struct OdeSettings {
    /// The column of times.
    pub time: String,
    /// Columns that get no equation.
    pub inputs: Vec<String>,
    /// Inputs that keep each row's value until the next row.
    pub held: Vec<String>,
    /// How the left side is taken.
    pub derivative: Differentiation,
    /// 2 for equations of the second derivative, from positions alone. By default 1.
    pub order: Option<usize>,
    /// Inputs, each with the least and the greatest dead time that it may have.
    pub delays: Vec<(String, [f64; 2])>,
}

/// The part that each column plays, under the table's own names and in its order.
#[derive(Clone)]
pub(super) struct OdeColumns {
    pub(super) time: String,
    pub(super) run: Option<String>,
    pub(super) split_by: Option<String>,
    pub(super) missing: Missing,
    pub(super) states: Vec<String>,
    pub(super) inputs: Vec<String>,
    /// The inputs that were declared to change only at rows.
    pub(super) held: Vec<String>,
    /// In a system of the second order, the name of the velocity of each state.
    pub(super) velocities: Vec<String>,
    /// The columns from which candidates are built.
    features: Vec<String>,
    /// Of the columns that were left out.
    pub(super) warnings: Vec<Diagnostic>,
}

/// Names the velocities of `states`, which join the `features`. A column of such a name is no state.
fn second_order(
    states: &mut Vec<String>,
    features: &mut Vec<String>,
    inputs: &[String],
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<String>> {
    let named =
        |states: &[String]| Vec::from_iter(states.iter().map(|state| format!("{state}_dot")));
    let measured = named(states);
    for name in states.extract_if(.., |name| measured.contains(name)) {
        warnings.push(unused_warning(&name, "order 2 derives the velocities from the positions"));
    }
    let velocities = named(states);
    if let Some(name) = inputs.iter().find(|name| velocities.contains(name)) {
        return Err(setting_error(
            "order",
            format!("{} is an input, and would be a velocity too", quoted(name)),
        ));
    }
    features.retain(|name| !measured.contains(name));
    let after = features.iter().rposition(|name| states.contains(name)).map_or(0, |last| last + 1);
    features.splice(after..after, velocities.clone());
    Ok(velocities)
}

impl OdeColumns {
    pub(super) fn new(table: &Table<'_>, recipe: &Recipe, ode: &OdeSettings) -> Result<Self> {
        let roles = &recipe.roles;
        if roles.weights.is_some() {
            let message =
                "a derivative spans many rows, which are weighted by their estimated noise";
            return Err(setting_error("weights", message));
        }
        if !roles.categorical.is_empty() {
            let message =
                "a differential equation takes only numbers; code a level as an input of 0 and 1";
            return Err(setting_error("categorical", message));
        }
        let time = find_columns(table, "time", std::slice::from_ref(&ode.time), &[])?;
        let is_time = (&time[..], "the time");
        let run = find_columns(table, "run", roles.run.as_slice(), &[is_time])?;
        let split_by = find_columns(table, "split-by", roles.split_by.as_slice(), &[is_time])?;
        let ignore = find_columns(table, "ignore", &roles.ignore, &[is_time])?;
        let taken = [(&run[..], "the column of recordings"), (&ignore[..], "also ignored")];
        let held = find_columns(table, "hold", &ode.held, &[taken[1], is_time])?;
        let delayed = Vec::from_iter(ode.delays.iter().map(|(name, _)| name.clone()));
        let delayed = find_columns(table, "delay", &delayed, &[taken[1], is_time])?;
        let inputs =
            [find_columns(table, "inputs", &ode.inputs, &taken[1..])?, held.clone(), delayed]
                .concat();
        let listed = roles
            .features
            .as_ref()
            .map(|names| find_columns(table, "features", names, &taken))
            .transpose()?;

        let is_feature = |name: &String| match &listed {
            _ if inputs.contains(name) => true,
            Some(listed) => listed.contains(name),
            None => ![&time, &run, &split_by, &ignore].iter().any(|role| role.contains(name)),
        };
        let (mut features, mut warnings) = (Vec::new(), Vec::new());
        for name in table.names().map(str::to_owned).filter(is_feature) {
            let asked_for = listed.is_some() || inputs.contains(&name);
            match if asked_for { None } else { recipe.objection(&name, table.column(&name)?)? } {
                Some(reason) => warnings.push(unused_warning(&name, reason)),
                None => features.push(name),
            }
        }
        let signals = features.iter().filter(|name| !time.contains(name)).cloned();
        let (inputs, mut states): (Vec<_>, Vec<_>) =
            signals.partition(|name| inputs.contains(name));
        let velocities = match ode.order.unwrap_or(1) {
            1 => Vec::new(),
            2 => second_order(&mut states, &mut features, &inputs, &mut warnings)?,
            order => return Err(setting_error("order", format!("{order} is not 1 or 2"))),
        };
        if states.is_empty() {
            return Err(data_error(format!("{} has no column left to be a state", table.title())));
        }
        let (time, run, split_by) =
            (time[0].clone(), run.first().cloned(), split_by.first().cloned());
        let missing = roles.missing;
        Ok(Self {
            time,
            run,
            split_by,
            missing,
            states,
            inputs,
            held,
            velocities,
            features,
            warnings,
        })
    }

    pub(super) fn candidates(&self, table: &Table<'_>, library: &Library) -> Result<Candidates> {
        let parsed = library.parsed_terms(table)?;
        for variable in parsed.iter().flat_map(Term::variables) {
            let name = variable.column();
            let is_known = name == self.time || self.features.iter().any(|feature| feature == name);
            let message = match variable {
                _ if table.position(name).is_none() => table.no_such_column(name),
                Variable::Column(_) if is_known => continue,
                Variable::Column(_) => format!("{} is no state, input or time", quoted(name)),
                _ => format!(
                    "a differential equation takes only the present value of {}",
                    quoted(name)
                ),
            };
            return Err(setting_error("term", message));
        }
        let variable = |name: &String| Variable::Column(name.as_str().into());
        library.candidates(&self.features.iter().map(variable).collect::<Vec<_>>(), parsed)
    }
}
