//! The whole greedy loop in one submission, with one readback.

use sr_core::internal::{ForwardStep, Side};
use sr_model::Result;

use crate::gram::Resident;
use crate::numbers::{Arithmetic, Encoder, words};

const NO_PICK: u32 = u32::MAX;

impl Resident<'_> {
    pub(crate) fn forward(&self, start: &[u32], steps: usize) -> Result<Vec<ForwardStep>> {
        let Self { pipeline, gram, buffer } = self;
        let (context, real) = (&pipeline.context, pipeline.real);
        let (candidates, size) = (gram.candidates(), start.len() + steps);
        let shift = gram.shift(Side::Lower, size, size, real.roundoff());

        let params = pipeline.upload_words([0, candidates, start.len()])?;
        let choices_bytes = (2 + size) * 4;
        let choices = context.upload_within(choices_bytes, &[&[0, 0], start].concat())?;
        let pivots = (0..=candidates).map(|column| gram.diagonal(&shift, column));
        let with_target = gram.products.column(candidates)[..candidates].iter().copied();
        let (initial, bytes) =
            (pivots.chain(with_target), (2 + size) * (candidates + 1) * real.bytes());
        let state = context.upload_within(bytes, Encoder::new(real).reals(initial).finish())?;
        let row_bytes = candidates * real.bytes();
        let bounds = context.zeroed(steps * row_bytes)?;

        let mut commands = context.commands();
        pipeline.record(&mut commands, &[&params, buffer, &choices, &state, &bounds], 1, size);
        let wanted = [(&choices, choices_bytes), (&bounds, steps * row_bytes)];
        let result = context.run(commands, &wanted)?;
        let (choices, bounds) = result.split_at(choices_bytes);
        let choices: Vec<u32> = words(choices).collect();
        let (done, stuck) = (choices[0], choices[1] != 0);
        if !stuck {
            context.check_work(&result, size as u64)?;
        }

        let step = |(&pick, bounds): (&u32, &[u8])| ForwardStep {
            bounds: real.decode(bounds).map(|bound| bound.max(0.0) * shift.scale).collect(),
            pick: Some(pick).filter(|&pick| pick != NO_PICK),
        };
        let picks = choices[2..].iter().take(done as usize).skip(start.len());
        Ok(picks.zip(bounds.chunks_exact(row_bytes)).map(step).collect())
    }
}
