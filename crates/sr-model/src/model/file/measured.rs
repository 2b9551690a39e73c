//! The fields of a model file for a target that is no plain column, and for groups.

use serde::{Deserialize, Serialize};

use super::Figure;
use crate::error::Error;
use crate::model::{Groups, Loss, Member, Model, Response};
use crate::term::{Term, Variable, parse};

#[derive(Serialize, Deserialize)]
pub(super) struct SavedResponse {
    loss: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    expression: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    inverse: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pi_is_column: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    outcomes: Option<[String; 2]>,
    #[serde(default, rename = "where", skip_serializing_if = "Option::is_none")]
    condition: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    limits: Option<[Option<f64>; 2]>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    refined: bool,
}

impl SavedResponse {
    pub(super) fn new(response: &Response) -> Option<Self> {
        let Response {
            loss,
            expression,
            inverse,
            outcomes,
            condition,
            limits,
            is_refined: refined,
        } = response.clone();
        let limits = limits.map(|ends| ends.map(|end| end.is_finite().then_some(end)));
        let pi_is_column = expression.iter().chain(&inverse).any(|term| term.reads("pi"));
        let [expression, inverse] =
            [expression, inverse].map(|term| term.as_ref().map(Term::to_string));
        let saved = Self {
            loss: loss.to_string(),
            expression,
            inverse,
            pi_is_column,
            outcomes,
            condition,
            limits,
            refined,
        };
        (*response != Response::default()).then_some(saved)
    }

    pub(super) fn restored(self, target: &str) -> Result<Response, String> {
        let Self {
            loss,
            expression,
            inverse,
            pi_is_column,
            outcomes,
            condition,
            limits,
            refined: is_refined,
        } = self;
        let limits = limits
            .map(|[low, high]| [low.unwrap_or(f64::NEG_INFINITY), high.unwrap_or(f64::INFINITY)]);
        if limits.is_some_and(|[low, high]| low > high) {
            return Err("the limits must not fall".to_owned());
        }
        let loss: Loss = loss.parse().map_err(|error: Error| error.to_string())?;
        let read = |text: Option<String>| text.map(|text| parse(&text, pi_is_column)).transpose();
        let (expression, inverse) = (read(expression)?, read(inverse)?);
        let is_column = |variable: &&Variable| matches!(variable, Variable::Column(_));
        let is_sound =
            |inverse: &Term| inverse.reads(target) && inverse.variables().iter().all(is_column);
        if !inverse.as_ref().map_or(!loss.has_link(), is_sound)
            || outcomes.is_some() != (loss == Loss::Logistic)
        {
            return Err(
                "the response's inverse and outcomes do not agree with its loss and the target"
                    .to_owned(),
            );
        }
        Ok(Response { loss, expression, inverse, outcomes, condition, limits, is_refined })
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct SavedGroups {
    column: String,
    own: Vec<(usize, String)>,
    members: Vec<SavedMember>,
}

#[derive(Serialize, Deserialize)]
struct SavedMember {
    level: String,
    values: Vec<f64>,
    std_errors: Vec<Figure>,
    directions: Option<Vec<f64>>,
}

impl SavedGroups {
    pub(super) fn new(Groups { column, levels, own, members, .. }: &Groups) -> Self {
        let member = |(level, member): (&String, &Member)| SavedMember {
            level: level.clone(),
            values: member.values.clone(),
            std_errors: member.std_errors.iter().copied().map(Figure::new).collect(),
            directions: member.directions.clone(),
        };
        Self {
            column: column.clone(),
            own: own.iter().map(|(place, name)| (*place, name.to_string())).collect(),
            members: levels.iter().zip(members).map(member).collect(),
        }
    }

    /// `model` with these groups.
    pub(super) fn restored(self, model: &Model) -> Result<Model, String> {
        let width = model.size() + model.parameters.len();
        let is_sound = |member: &SavedMember| {
            [member.values.len(), member.std_errors.len()] == [width; 2]
                && member.directions.as_ref().is_none_or(|all| all.len().is_multiple_of(width))
        };
        let are_places = self.own.is_sorted_by(|a, b| a.0 < b.0)
            && self.own.last().is_some_and(|last| last.0 < width);
        if self.members.is_empty()
            || !self.members.iter().all(is_sound)
            || !are_places
            || model.columns().contains(&&*self.column)
        {
            return Err("the groups must have a column of their own, rising places, and a value for each term and parameter".to_owned());
        }
        let (mut levels, mut members) = (Vec::new(), Vec::new());
        for SavedMember { level, values, std_errors, directions } in self.members {
            let std_errors = std_errors
                .iter()
                .map(|figure| figure.value("std_errors"))
                .collect::<Result<_, _>>()?;
            levels.push(level);
            members.push(Member { values, std_errors, directions });
        }
        let own = self.own.into_iter().map(|(place, name)| (place, name.into())).collect();
        Ok(model.grouped(self.column, levels, own, members))
    }
}
