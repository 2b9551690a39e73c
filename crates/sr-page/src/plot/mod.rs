//! Plots as inline SVG.
//!
//! Axes and markers are placed by percentages, and paths are stretched under strokes of a fixed
//! width. So a plot fills any box, and its text and marks keep their size on a phone.

mod axis;
mod cloud;
mod trace;

use std::fmt::Write;

pub(crate) use axis::{Axis, extent};
pub(crate) use cloud::{MOST_DOTS, cloud};
use maud::{Markup, html};
pub(crate) use trace::trace;

/// The width and height in which paths are drawn.
const CANVAS: usize = 1000;

pub(crate) type Point = (f64, f64);

pub(crate) struct Plot {
    pub(crate) x: Axis,
    pub(crate) y: Axis,
}

/// The words around a plot.
pub(crate) struct Labels<'a> {
    pub(crate) title: &'a str,
    pub(crate) x: &'a str,
    pub(crate) y: &'a str,
    pub(crate) caption: Markup,
}

/// Series differ in shape as well as in colour.
#[derive(Clone, Copy)]
pub(crate) enum Marker {
    Disc,
    Circle,
    Square,
    Diamond,
    Halo,
}

impl Marker {
    fn shape(self) -> Markup {
        html! {
            @match self {
                Self::Disc => circle.solid r="3.5" {},
                Self::Circle => circle.hollow r="3" {},
                Self::Square => path.hollow d="M-4-4h8v8h-8z" {},
                Self::Diamond => path.solid d="M0-4.5 4.5 0 0 4.5-4.5 0z" {},
                Self::Halo => circle.halo r="8" {},
            }
        }
    }

    /// Its entry in a legend.
    pub(crate) fn key(self, class: &str, text: &str) -> Markup {
        key(html! { g class=(class) { (self.shape()) } }, text)
    }
}

/// The entry of a line in a legend.
pub(crate) fn line_key(class: &str, text: &str) -> Markup {
    key(html! { path class=(class) d="M-8 0h16" {} }, text)
}

pub(crate) fn key(sample: Markup, text: &str) -> Markup {
    html! { span.key { svg viewBox="-9 -9 18 18" aria-hidden="true" { (sample) } (text) } " " }
}

fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

fn on_canvas(share: f64) -> i32 {
    (share * CANVAS as f64).round() as i32
}

fn is_finite((x, y): &Point) -> bool {
    x.is_finite() && y.is_finite()
}

/// Paths on a grid of this size, stretched over the plot.
fn stretched(width: usize, height: usize, paths: Markup) -> Markup {
    html! { svg viewBox={ "0 0 " (width) " " (height) } preserveAspectRatio="none" { (paths) } }
}

fn path(class: &str, commands: &str) -> Markup {
    stretched(CANVAS, CANVAS, html! { path class=(class) d=(commands) {} })
}

impl Plot {
    pub(crate) fn figure(&self, labels: Labels<'_>, marks: Markup) -> Markup {
        html! {
            figure {
                h4 { (labels.title) }
                div.plot {
                    div.y-title { (labels.y) (self.y.unit) }
                    svg role="img" aria-label=(labels.title) { (self.grid()) (marks) }
                    div.x-title { (labels.x) (self.x.unit) }
                }
                figcaption { (labels.caption) }
            }
        }
    }

    fn grid(&self) -> Markup {
        html! {
            g.axes {
                @for (value, text) in &self.x.ticks {
                    @let x = percent(self.x.share(*value));
                    line x1=(x) x2=(x) y2="100%" {}
                    text x=(x) y="100%" dy="15" text-anchor="middle" { (text) }
                }
                @for (value, text) in &self.y.ticks {
                    @let y = percent(1.0 - self.y.share(*value));
                    line y1=(y) y2=(y) x2="100%" {}
                    text x="-5" y=(y) dy="4" text-anchor="end" { (text) }
                }
                rect width="100%" height="100%" {}
            }
        }
    }

    fn on_canvas(&self, (x, y): Point) -> (i32, i32) {
        (on_canvas(self.x.share(x)), on_canvas(1.0 - self.y.share(y)))
    }

    /// A line through the points, broken at each that is not finite.
    pub(crate) fn line(&self, class: &str, points: impl IntoIterator<Item = Point>) -> Markup {
        let (mut commands, mut is_drawing) = (String::new(), false);
        for point in points {
            if is_finite(&point) {
                let (x, y) = self.on_canvas(point);
                // The step of no length shows a point that has no neighbour.
                let _ = match is_drawing {
                    true => write!(commands, "L{x} {y}"),
                    false => write!(commands, "M{x} {y}h0"),
                };
            }
            is_drawing = is_finite(&point);
        }
        path(class, &commands)
    }

    /// A round cap at each point.
    pub(crate) fn dots(&self, class: &str, points: impl IntoIterator<Item = Point>) -> Markup {
        self.line(class, points.into_iter().flat_map(|point| [point, (f64::NAN, f64::NAN)]))
    }

    /// A line across the plot.
    pub(crate) fn level(&self, y: f64) -> Markup {
        path("guide", &format!("M0 {}H{CANVAS}", self.on_canvas((0.0, y)).1))
    }

    /// The line y = x, where both axes are the same.
    pub(crate) fn diagonal(&self) -> Markup {
        path("guide", &format!("M0 {CANVAS}L{CANVAS} 0"))
    }

    /// The shaded strip from `-limit` to `limit`.
    pub(crate) fn band(&self, limit: f64) -> Markup {
        let [top, bottom] = [limit, -limit].map(|y| self.on_canvas((0.0, y)).1);
        path("band", &format!("M0 {top}H{CANVAS}V{bottom}H0z"))
    }

    /// The area between two lines over the same `grid`, cut at the plot's edges and where an end is NaN.
    pub(crate) fn strip(
        &self,
        class: &str,
        grid: &[f64],
        [lower, upper]: &[Vec<f64>; 2],
    ) -> Markup {
        let places: Vec<usize> = (0..grid.len()).collect();
        let is_known = |&place: &usize| !lower[place].is_nan() && !upper[place].is_nan();
        let mut commands = String::new();
        for run in places.chunk_by(|a, b| is_known(a) && is_known(b)).filter(|run| run.len() > 1) {
            let there = run.iter().map(|&place| (grid[place], lower[place]));
            let back = run.iter().rev().map(|&place| (grid[place], upper[place]));
            commands.push('M');
            for (x, y) in there.chain(back) {
                // On a logarithmic axis, what is not positive lies below the plot.
                let share = self.y.share(y);
                let share = if share.is_nan() { 0.0 } else { share.clamp(0.0, 1.0) };
                let _ =
                    write!(commands, "{} {} ", on_canvas(self.x.share(x)), on_canvas(1.0 - share));
            }
        }
        path(class, &commands)
    }

    /// Bars from 0, each with its left edge, right edge and height. One that is not 0 stays visible.
    pub(crate) fn bars(&self, class: &str, bars: impl IntoIterator<Item = [f64; 3]>) -> Markup {
        const LEAST_HEIGHT: i32 = 8;
        let mut commands = String::new();
        for [left, right, height] in bars.into_iter().filter(|bar| bar[2] != 0.0) {
            let ((left, base), (right, end)) =
                (self.on_canvas((left, 0.0)), self.on_canvas((right, height)));
            let rise = (end - base).abs().max(LEAST_HEIGHT) * if height > 0.0 { -1 } else { 1 };
            let _ = write!(commands, "M{left} {base}v{rise}H{right}V{base}z");
        }
        path(class, &commands)
    }

    pub(crate) fn markers(
        &self,
        class: &str,
        marker: Marker,
        points: impl IntoIterator<Item = Point>,
    ) -> Markup {
        let mut places: Vec<_> =
            points.into_iter().filter(is_finite).map(|point| self.on_canvas(point)).collect();
        places.dedup();
        let place = |at: i32| percent(f64::from(at) / CANVAS as f64);
        html! {
            g class=(class) {
                @for (x, y) in places { svg x=(place(x)) y=(place(y)) { (marker.shape()) } }
            }
        }
    }
}
