//! The fit of a formula: one form, and no selection.

use sr_model::internal::{Fault, Term, counted, data_error, listed, quoted};
use sr_model::{Diagnostic, Model, Parameter, Result, diagnostic};

use crate::estimate::{FormFitter, SearchResult, Searched};
use crate::select::{Found, Job};

pub(crate) fn fit_formula(job: Job<'_>, formula: &Term) -> Result<SearchResult> {
    let fitter = FormFitter::new(job, [formula])?;
    let parameter = |bounds| Parameter { bounds, value: 0.0, std_error: f64::NAN };
    let parameters = job.candidates.parameters.iter().cloned().map(parameter).collect();
    let mut template =
        Model { is_formula: true, ..fitter.template(vec![formula.clone()], parameters) };
    template.uncertainty.fixed.push(0);
    let text = quoted(&formula.to_string());
    let Searched { mut fit, found } =
        fitter.searched(&template, false, job.devices)?.ok_or_else(|| {
            data_error(format!("{text} is not finite on every row of {}", job.rows.info().title))
        })?;
    if !fitter.admits(&fit.model) {
        let rules = job.candidates.rules.descriptions().join("; ");
        return Err(data_error(format!(
            "the best fit of {text} breaks a rule; bound its constants, or drop the rule: {rules}"
        )));
    }
    fitter.score(&mut fit, None, 1);
    let warnings = doubts(&fit.model, &found, fit.is_converged);
    Ok(SearchResult { warnings, ..SearchResult::of_refits(job, vec![fit], 1) })
}

fn doubts(model: &Model, found: &[Found], is_converged: bool) -> Vec<Diagnostic> {
    let in_groups = |has_it: &dyn Fn(&Found) -> bool, doubt: Diagnostic| {
        let sets: Vec<usize> = (0..found.len()).filter(|&set| has_it(&found[set])).collect();
        let doubt = match &model.groups {
            Some(groups) => {
                let levels = listed(sets.iter().map(|&set| quoted(&groups.levels[set])));
                doubt.reworded(format!("in {} ({levels}), {doubt}", counted(sets.len(), "group")))
            }
            None => doubt,
        };
        (!sets.is_empty()).then_some(doubt)
    };
    let unsettled = diagnostic!(
        NotConverged,
        "the search of the constants may have missed the lowest minimum; raise the effort, bound them, or compare another seed"
    );
    let drifting = diagnostic!(
        NotConverged,
        "the constants were still moving when the steps ended; the best values may be infinite, where a simpler formula would do"
    );
    let with_fault = |fault: Fault| {
        in_groups(&|found| found.fault == Some(fault), fault.warning(model.target()))
    };
    let doubts = [
        with_fault(Fault::Pole),
        with_fault(Fault::Aliased),
        in_groups(&|found| !found.is_settled, unsettled),
    ];
    doubts.into_iter().flatten().chain((!is_converged).then_some(drifting)).collect()
}
