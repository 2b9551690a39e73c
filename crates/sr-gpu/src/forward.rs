//! The whole greedy loop in one submission, with one readback.

use sr_core::internal::{ForwardStep, Side};
use sr_model::Result;

use crate::context::{Context, Pipeline};
use crate::gram::Resident;
use crate::numbers::{Arithmetic, Encoder, words};

const NO_PICK: u32 = u32::MAX;

pub(crate) fn forward(
    context: &Context,
    pipeline: &Pipeline,
    resident: Resident<'_>,
    start: &[u32],
    steps: usize,
) -> Result<Vec<ForwardStep>> {
    let (real, gram) = (pipeline.real, resident.gram);
    let (candidates, size) = (gram.candidates(), start.len() + steps);
    let shift = gram.shift(Side::Lower, size, size, real.roundoff());

    let params = context.upload(Encoder::new(real).words([0, candidates, start.len()]).finish())?;
    let choices_bytes = (2 + size) * 4;
    let choices = context.zeroed(choices_bytes)?;
    context.write(&choices, bytemuck::cast_slice(&[&[0, 0], start].concat()));
    let state = context.zeroed((2 + size) * (candidates + 1) * real.bytes())?;
    let pivots = (0..=candidates).map(|column| gram.diagonal(&shift, column));
    let with_target = gram.products.column(candidates)[..candidates].iter().copied();
    context.write(&state, Encoder::new(real).reals(pivots.chain(with_target)).finish());
    let row_bytes = candidates * real.bytes();
    let bounds = context.zeroed(steps * row_bytes)?;

    let mut commands = context.commands();
    let buffers = [&params, resident.buffer, &choices, &state, &bounds];
    context.dispatch(&mut commands, pipeline, &buffers, 1, size);
    let result = context.wait(
        context.submit(commands, &[(&choices, choices_bytes), (&bounds, steps * row_bytes)]),
    )?;
    let (choices, bounds) = result.split_at(choices_bytes);
    let choices: Vec<u32> = words(choices).collect();
    let (done, stuck) = (choices[0], choices[1] != 0);
    if !stuck {
        context.check_work(done, size as u64)?;
    }

    let step = |(&pick, bounds): (&u32, &[u8])| ForwardStep {
        bounds: real.decode(bounds).map(|bound| bound.max(0.0) * shift.scale).collect(),
        pick: Some(pick).filter(|&pick| pick != NO_PICK),
    };
    let picks = choices[2..].iter().take(done as usize).skip(start.len());
    Ok(picks.zip(bounds.chunks_exact(row_bytes)).map(step).collect())
}
