//! Intervals around predictions.

use super::bind_levels;
use super::uncertainty::MOST_COVARYING;
use crate::error::{data_error, setting_error};
use crate::term::{Term, parse};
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
        if self.loss().has_link() && band != Band::Confidence {
            let message = format!(
                "a {} model has only a confidence band, for the mean that it predicts",
                self.loss()
            );
            return Err(setting_error("band", message));
        }
        let (deviations, noise) = (self.deviations(table, band)?, self.uncertainty.noise);
        if self.response.inverse.is_none() {
            self.add_band(&mut prediction, table, band, level, &deviations, noise)?;
        } else {
            let mut sums = Prediction::new(self.values_where_known(table)?, Vec::new());
            self.add_band(&mut sums, table, band, level, &deviations, noise)?;
            prediction.warnings.extend(sums.diagnostics().to_vec());
            prediction.invert_band(table, self, sums)?;
        }
        Ok(prediction)
    }

    /// The standard error of its sum on each row.
    fn deviations(&self, table: &Table<'_>, band: Band) -> Result<Vec<f64>> {
        if let Some(groups) = &self.groups {
            let of_member = |member: &Self, part: &Table<'_>| match member.directions(band) {
                Err(_) => Ok(vec![f64::INFINITY; part.rows()]),
                Ok(_) => member.deviations(part, band),
            };
            return self.by_group(groups, table, &bind_levels(self, table)?, of_member);
        }
        let mut deviations = vec![0.0f64; table.rows()];
        let mut change = Self { terms: self.jacobian(), ..self.clone() };
        for direction in self.directions(band)? {
            change.coefficients = direction.to_vec();
            let changes = deviations.iter_mut().zip(change.values_where_known(table)?);
            changes.for_each(|(deviation, change)| *deviation = deviation.hypot(change));
        }
        Ok(deviations)
    }

    /// The term of its weights. A column of that name comes first.
    pub(super) fn weight_term(&self, table: &Table<'_>) -> Option<Term> {
        let text = self.uncertainty.weights.as_ref()?;
        let parsed = parse(text, table.position("pi").is_some())
            .ok()
            .filter(|_| self.uncertainty.has_weight_expression);
        Some(
            parsed.filter(|_| table.position(text).is_none()).unwrap_or_else(|| Term::column(text)),
        )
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
            (Band::Confidence, _) => (self.critical_value(level)?, 0.0),
            (Band::Prediction, _) => (self.critical_value(level)?, noise),
        };
        let term = self.weight_term(table).filter(|_| band != Band::Confidence);
        let weights = match term.as_ref().and_then(|term| table.lacks(term)) {
            Some(name) => {
                prediction.warnings.push(diagnostic!(
                    MissingColumn,
                    "{} has no column {}, so the band is that of a row of weight 1",
                    table.title(),
                    quoted(name)
                ));
                None
            }
            None => term.as_ref().map(|term| table.evaluate(term)).transpose()?,
        };
        let weight = |row: usize| weights.as_ref().map_or(1.0, |weights| weights[row]);
        let scales: Vec<f64> =
            prediction.values().iter().map(|&value| self.error_scale(value)).collect();
        prediction.set_band(|row| {
            factor * deviations[row].hypot(noise * scales[row] / weight(row).sqrt())
        });
        Ok(())
    }
}
