//! Scatter plots of any number of points.

use std::fmt::Write;

use maud::{Markup, html};

use super::{Plot, Point, is_finite, key, stretched};

/// Up to this many are drawn one by one.
pub(crate) const MOST_DOTS: usize = 2000;
/// A cell is a little smaller than a dot.
const COLUMNS: usize = 120;
const ROWS: usize = 72;
/// Each shade, and the fewest points in a cell that has it.
const SHADES: [(&str, usize); 4] =
    [("cells-1", 1), ("cells-10", 10), ("cells-100", 100), ("cells-1000", 1000)];

/// The marks, and their legend. Many points are counted in cells, and since every cell that holds
/// one is drawn, a lone outlier shows as it would among few.
pub(crate) fn cloud(plot: &Plot, points: impl Iterator<Item = Point> + Clone) -> (Markup, Markup) {
    let points = points.filter(is_finite);
    if points.clone().nth(MOST_DOTS).is_none() {
        return (plot.dots("dots", points), html! {});
    }
    let mut counts = vec![0; COLUMNS * ROWS];
    for (x, y) in points {
        counts[(ROWS - 1 - plot.y.part(y, ROWS)) * COLUMNS + plot.x.part(x, COLUMNS)] += 1;
    }
    let shades = || SHADES.iter().filter(|(_, least)| counts.iter().any(|count| count >= least));
    let marks = html! {
        g transform="translate(.5 .5)" {
            @for (shade, least) in shades() {
                path class={ "cells " (shade) } d=(runs(&counts, *least)) {}
            }
        }
    };
    let legend = html! {
        "Rows in a dot: "
        @for (shade, least) in shades() {
            (key(html! { path class={ "cells " (shade) } d="M-2 0h4" {} }, &format!("{least}+")))
        }
    };
    (stretched(COLUMNS, ROWS, marks), legend)
}

/// One stroke for each run of cells that hold at least `least` points.
fn runs(counts: &[usize], least: usize) -> String {
    let mut commands = String::new();
    for (row, cells) in counts.chunks(COLUMNS).enumerate() {
        let mut column = 0;
        for run in cells.chunk_by(|&a, &b| (a >= least) == (b >= least)) {
            if run[0] >= least {
                let _ = write!(commands, "M{column} {row}h{}", run.len() - 1);
            }
            column += run.len();
        }
    }
    commands
}
