//! Intervals around predictions.

use super::student::critical_value;
use super::uncertainty::MOST_COVARYING;
use crate::error::{data_error, setting_error};
use crate::text::quoted;
use crate::{Model, Prediction, Result, Table};

named_enum! {
    /// What an interval around a prediction is to hold.
    #[derive(Default)]
    Band as "band" {
        /// A new measurement, if the model is right and the noise normal.
        #[default]
        Prediction = "prediction",
        /// The mean of many such measurements.
        Confidence = "confidence",
        /// A new measurement, whatever the model and the noise, if it is drawn like the rows that
        /// the model was calibrated on.
        Conformal = "conformal",
    }
}

impl Model {
    /// As [`predict`](Self::predict), with a `band` that holds its value with the probability `level`.
    ///
    /// Only the conformal band allows for the choice of the terms. A weighted fit reads each row's
    /// weight from `table`, or takes it to be 1.
    pub fn predict_interval(
        &self,
        table: &Table<'_>,
        band: Band,
        level: f64,
    ) -> Result<Prediction> {
        let mut prediction = self.predict(table)?;
        let mut deviations = vec![0.0f64; table.rows()];
        let mut change = Self { terms: self.jacobian(), ..self.clone() };
        for direction in self.directions(band)? {
            change.coefficients = direction.to_vec();
            let changes = deviations.iter_mut().zip(change.values_where_known(table)?);
            changes.for_each(|(deviation, change)| *deviation = deviation.hypot(change));
        }
        self.add_band(&mut prediction, table, band, level, &deviations, self.uncertainty.noise)?;
        Ok(prediction)
    }

    /// The columns of a square root of the covariance. A conformal band needs none.
    pub(crate) fn directions(&self, band: Band) -> Result<impl Iterator<Item = &[f64]>> {
        let all = match &self.uncertainty.directions {
            _ if band == Band::Conformal => &[][..],
            Some(all) => all,
            None => {
                return Err(data_error(format!(
                    "the model of {} has no covariance, which needs finite standard errors and at \
                     most {MOST_COVARYING} terms; only a conformal band can be made",
                    quoted(&self.target)
                )));
            }
        };
        Ok(all.chunks(self.size() + self.parameters.len()))
    }

    /// `deviations` are the predictions' standard errors, and `noise` is a measurement's.
    pub(crate) fn add_band(
        &self,
        prediction: &mut Prediction,
        table: &Table<'_>,
        band: Band,
        level: f64,
        deviations: &[f64],
        noise: f64,
    ) -> Result<()> {
        let (factor, noise) = match (band, &self.uncertainty.calibration) {
            (Band::Conformal, Some(calibration)) => (calibration.quantile(level)?, 1.0),
            (Band::Conformal, None) => {
                let message =
                    "conformal needs a model that was calibrated on rows that it was not fitted to";
                return Err(setting_error("band", message));
            }
            (Band::Confidence, _) => (critical_value(level, self.freedom())?, 0.0),
            (Band::Prediction, _) => (critical_value(level, self.freedom())?, noise),
        };
        let weights = match self.uncertainty.weights.as_ref().filter(|_| band != Band::Confidence) {
            Some(name) if table.position(name).is_none() => {
                prediction.warnings.push(diagnostic!(
                    MissingColumn,
                    "{} has no column {}, so the band is that of a row of weight 1",
                    table.title(),
                    quoted(name)
                ));
                None
            }
            name => name.map(|name| table.numbers(name)).transpose()?,
        };
        let weight = |row: usize| weights.map_or(1.0, |weights| weights[row]);
        let scales: Vec<f64> =
            prediction.values().iter().map(|&value| self.error_scale(value)).collect();
        prediction.set_band(|row| {
            factor * deviations[row].hypot(noise * scales[row] / weight(row).sqrt())
        });
        Ok(())
    }
}
