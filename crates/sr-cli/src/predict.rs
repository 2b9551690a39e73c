//! `sr predict`.

use std::io::{self, Write};

use serde_json::json;
use sr_engine::internal::{printable, significant};

use crate::arguments::{Predict, read_model};
use crate::failure::Failure;
use crate::json;

pub fn run(arguments: &Predict, as_json: bool, out: &mut impl Write) -> Result<(), Failure> {
    let model = read_model(&arguments.model)?;
    let prediction = model.predict(&arguments.data.read()?)?;
    prediction.warnings().iter().for_each(|warning| crate::tell("warning", warning));
    let errors = prediction.rmse().zip(prediction.rrse());
    if as_json {
        let mut output = json!({ "predictions": prediction.values() });
        if let Some((rmse, rrse)) = errors {
            (output["rmse"], output["rrse"]) = (rmse.into(), rrse.into());
        }
        let outputs = json!({ model.target(): output });
        return json::print(
            &json!({ "format": json::FORMAT, "outputs": outputs, "warnings": prediction.warnings() }),
            out,
        );
    }
    out.write_all(&header(model.target())?)?;
    for value in prediction.values() {
        writeln!(out, "{value:?}")?;
    }
    if let Some((rmse, rrse)) = errors {
        crate::tell(
            "note",
            format!("RMSE {}, RRSE {}", significant(rmse, 6), significant(rrse, 6)),
        );
    }
    Ok(())
}

fn header(name: &str) -> io::Result<Vec<u8>> {
    // A spreadsheet would run a name that begins like a formula.
    let guard = if name.starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record([format!("{guard}{}", printable(name))])?;
    writer.into_inner().map_err(csv::IntoInnerError::into_error)
}
