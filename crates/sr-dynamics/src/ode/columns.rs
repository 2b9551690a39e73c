//! Which columns are the time, states and inputs, and the candidates over them.

use sr_core::Library;

use sr_core::internal::{Candidates, Recipe, unused_warning};
use sr_model::internal::{Term, Variable, data_error, quoted, setting_error};
use sr_model::{Diagnostic, Differentiation, Result, Table};

/// What a fit of differential equations needs beyond the settings of any fit.
#[derive(Clone, Debug, Default)]
pub struct OdeSettings {
    /// The column of times.
    pub time: String,
    /// OdeColumns that get no equation.
    pub inputs: Vec<String>,
    /// Inputs that keep each row's value until the next row.
    pub held: Vec<String>,
    /// How the left side is taken.
    pub derivative: Differentiation,
}

/// The part that each column plays, under the table's own names and in its order.
pub(super) struct OdeColumns {
    pub(super) time: String,
    pub(super) run: Option<String>,
    pub(super) split_by: Option<String>,
    pub(super) states: Vec<String>,
    pub(super) inputs: Vec<String>,
    /// The inputs that were declared to change only at rows.
    pub(super) held: Vec<String>,
    /// The columns from which candidates are built.
    features: Vec<String>,
    /// Of the columns that were left out.
    pub(super) warnings: Vec<Diagnostic>,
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
        // `taken` holds the columns that cannot have this role too, and says why.
        let find_all = |setting, names: &[String], taken: &[(&[String], &str)]| {
            let find = |name: &String| {
                let name = table.find(setting, name)?;
                match taken.iter().find(|(columns, _)| columns.contains(&name)) {
                    Some((_, role)) => {
                        Err(setting_error(setting, format!("{} is {role}", quoted(&name))))
                    }
                    None => Ok(name),
                }
            };
            names.iter().map(find).collect::<Result<Vec<String>>>()
        };
        let time = find_all("time", std::slice::from_ref(&ode.time), &[])?;
        let run = find_all("run", roles.run.as_slice(), &[(&time, "the time")])?;
        let split_by = find_all("split-by", roles.split_by.as_slice(), &[(&time, "the time")])?;
        let ignore = find_all("ignore", &roles.ignore, &[(&time, "the time")])?;
        let taken = [(&run[..], "the column of recordings"), (&ignore[..], "also ignored")];
        let held = find_all("hold", &ode.held, &[taken[0], taken[1], (&time, "the time")])?;
        let inputs = [find_all("inputs", &ode.inputs, &taken)?, held.clone()].concat();
        let listed = roles.features.as_ref().map(|names| find_all("features", names, &taken));
        let listed = listed.transpose()?;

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
        let (inputs, states): (Vec<String>, Vec<String>) = features
            .iter()
            .filter(|name| !time.contains(name))
            .cloned()
            .partition(|name| inputs.contains(name));
        if states.is_empty() {
            return Err(data_error(format!("{} has no column left to be a state", table.title())));
        }
        Ok(Self {
            time: time[0].clone(),
            run: run.first().cloned(),
            split_by: split_by.first().cloned(),
            states,
            inputs,
            held,
            features,
            warnings,
        })
    }

    pub(super) fn candidates(&self, table: &Table<'_>, library: &Library) -> Result<Candidates> {
        let parsed = library.parsed_terms(table)?;
        for variable in parsed.iter().flat_map(Term::variables) {
            let name = variable.column();
            let is_known = name == self.time || self.features.iter().any(|own| own == name);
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
