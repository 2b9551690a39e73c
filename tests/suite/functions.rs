//! The term language on the GPU: each function over its range, and whole models.

use fastrand::Rng;
use sr_core::internal::{Accuracy, Backend, Mixing, Monitor, RawColumns};
use sr_engine::{Library, Narx, Precision, Regression, Strategy};
use sr_gpu::internal::Gpu;
use sr_model::internal::{Binary, Term, Unary, Variable, parse};

use crate::backends::{adapter, cpu, fit_everywhere, gpus, precisions};
use crate::data::{noise, table, uniform};

const ROWS: usize = 4000;

/// Evaluates a term of `x` and `y` in one precision.
struct Bench {
    gpu: Gpu,
    precision: Precision,
    roundoff: f64,
    /// The documented range is from ten to the minus this, to ten to this.
    decades: f64,
}

fn benches() -> Vec<Bench> {
    let bench = |&precision: &Precision| {
        let (bits, decades) = match precision {
            Precision::F32 => (24, 13.0),
            Precision::Df64 => (45, 13.0),
            _ => (53, 130.0),
        };
        Bench {
            gpu: Gpu::open(0, precision).unwrap(),
            precision,
            roundoff: 2f64.powi(-bits),
            decades,
        }
    };
    adapter().map_or(Vec::new(), |adapter| precisions(&adapter).iter().map(bench).collect())
}

impl Bench {
    fn values(&self, term: &Term, x: &[f64], y: &[f64]) -> Vec<(f64, f64)> {
        let variables = ["x", "y"].map(|name| Variable::Column(name.into())).to_vec();
        let raw = RawColumns {
            variables,
            values: vec![x.to_vec(), y.to_vec()],
            rows: x.len(),
            mixing: Mixing::Plain,
        };
        let scanner = self.gpu.scanner(&|| raw.clone(), false).unwrap().unwrap();
        scanner.values(term, Accuracy::Rough, &Monitor::default()).unwrap()
    }

    /// Numbers that every precision holds exactly, spread by magnitude up to `largest`.
    fn arguments(&self, random: &mut Rng, smallest: f64, largest: f64, signed: bool) -> Vec<f64> {
        let draw = |row: usize| {
            let size = match row % 2 {
                0 => smallest * (largest / smallest).powf(random.f64()),
                _ => largest.min(4.0) * random.f64() + smallest,
            };
            let kept = if self.precision == Precision::F32 { 24 } else { 44 };
            let size = f64::from_bits(size.to_bits() >> (53 - kept) << (53 - kept));
            if signed && random.bool() { -size } else { size }
        };
        (0..ROWS).map(draw).collect()
    }

    /// Every value is within its bound, and within the documented `roundoffs` of `scale`.
    fn check(
        &self,
        term: &Term,
        x: &[f64],
        y: &[f64],
        exact: impl Fn(f64, f64) -> f64,
        scale: impl Fn(f64, f64, f64) -> f64,
    ) {
        let (mut worst, mut unknown): (f64, usize) = (0.0, 0);
        for (row, (value, bound)) in self.values(term, x, y).into_iter().enumerate() {
            let (x, y, truth) = (x[row], y[row], exact(x[row], y[row]));
            assert!(
                (value - truth).abs() <= bound,
                "{term} in {} at {x}, {y}: {value} ± {bound}, not {truth}",
                self.precision
            );
            if bound.is_finite() && value != truth {
                worst = worst.max((value - truth).abs() / scale(x, y, truth.abs()) / self.roundoff);
            }
            unknown += usize::from(bound.is_infinite());
        }
        println!(
            "{term} in {}: {worst:.2} roundoffs, {unknown} rows left to the host",
            self.precision
        );
        assert!(
            worst <= 8.0 && unknown <= ROWS / 20,
            "{term} in {}: {worst} roundoffs, {unknown} unknown",
            self.precision
        );
    }
}

#[test]
fn every_function_of_one_argument_keeps_its_documented_error() {
    for bench in benches() {
        let (largest, mut random) = (10f64.powf(bench.decades), Rng::with_seed(1));
        for &function in Unary::ALL {
            use Unary::*;
            let (end, signed) = match function {
                Neg | Abs | Sign | Cbrt | Atan => (largest, true),
                Asin | Acos => (1.0, true),
                Sqrt | Log | Log10 => (largest, false),
                Exp | Sinh | Cosh => (largest.ln(), true),
                Rint | Sin | Cos | Tan | Tanh | Erf => {
                    (if bench.precision == Precision::F32 { 1e3 } else { 1e6 }, true)
                }
            };
            let x = bench.arguments(&mut random, 1.0 / largest, end, signed);
            let scale = |x: f64, _, value: f64| match function {
                Exp | Sinh | Cosh => value * (1.0 + x.abs()),
                Sin | Cos => value + x.abs(),
                Tan => value + x.abs() * (1.0 + value * value),
                _ => value,
            };
            let term = Term::unary(function, Term::column("x"));
            bench.check(&term, &x, &x, |x, _| function.apply(x), scale);
        }
    }
}

#[test]
fn every_function_of_two_arguments_keeps_its_documented_error() {
    for bench in benches() {
        let (largest, mut random) = (10f64.powf(bench.decades / 2.0), Rng::with_seed(2));
        for &function in Binary::ALL {
            let is_power = function == Binary::Pow;
            let x = bench.arguments(&mut random, 1.0 / largest, largest, !is_power);
            let y = if is_power {
                bench.arguments(&mut random, 1e-6, 2.0, true)
            } else {
                bench.arguments(&mut random, 1.0 / largest, largest, true)
            };
            let scale =
                |_, _, value: f64| value * if is_power { 1.0 + value.ln().abs() } else { 1.0 };
            let term = Term::binary(function, Term::column("x"), Term::column("y"));
            bench.check(&term, &x, &y, |x, y| function.apply(x, y), scale);
        }
    }
}

#[test]
fn bounds_hold_through_cancellation_and_nothing_undefined_gets_a_value() {
    let edges = [
        0.0,
        -0.0,
        0.5,
        -0.5,
        1.0,
        -1.0,
        2.5,
        -3.0,
        1e-9,
        1e-40,
        1e-300,
        710.0,
        -800.0,
        1e7,
        1e19,
        1e200,
        f64::NAN,
    ];
    let mut random = Rng::with_seed(3);
    let pairs = edges.iter().flat_map(|&x| edges.map(|y| (x, y)));
    let (x, y): (Vec<f64>, Vec<f64>) =
        pairs.chain((0..700).map(|_| (noise(&mut random), noise(&mut random)))).unzip();
    let written =
        ["(x+y)^2-x^2-y^2", "1-exp(-1e-6*x)", "x^(-2)", "log(1+x*1e-5)/sin(y-x)", "x^y^2-pi*x^64"];
    let mut terms: Vec<Term> = written.iter().map(|text| parse(text, false).unwrap()).collect();
    let leaves = [Term::column("x"), Term::column("y"), parse("x-0.1*y", false).unwrap()];
    terms.extend(Unary::ALL.iter().flat_map(|&f| leaves.clone().map(|leaf| Term::unary(f, leaf))));
    terms
        .extend(Binary::ALL.iter().map(|&f| Term::binary(f, leaves[0].clone(), leaves[1].clone())));
    for _ in 0..150 {
        let [a, b] = [(); 2].map(|()| terms[random.usize(..terms.len())].clone());
        let joined = Term::binary(Binary::ALL[random.usize(..Binary::ALL.len())], a, b);
        terms.push(if random.bool() {
            Term::unary(Unary::ALL[random.usize(..Unary::ALL.len())], joined)
        } else {
            joined
        });
    }
    fn exact(term: &Term, x: f64, y: f64) -> f64 {
        match term {
            Term::Number(value) | Term::Parameter(_, value) => *value,
            Term::Pi => std::f64::consts::PI,
            Term::Variable(variable) => [y, x][usize::from(variable.column() == "x")],
            Term::Unary(function, a) => function.apply(exact(a, x, y)),
            Term::Binary(function, a, b) => function.apply(exact(a, x, y), exact(b, x, y)),
        }
    }
    for bench in benches() {
        let mut known = 0;
        for term in &terms {
            let values = bench.values(term, &x, &y).into_iter().enumerate();
            for (row, (value, bound)) in values.filter(|(_, (_, bound))| bound.is_finite()) {
                let (x, y, truth) = (x[row], y[row], exact(term, x[row], y[row]));
                assert!(
                    (value - truth).abs() <= bound,
                    "{term} in {} at {x}, {y}: {value} ± {bound}, not {truth}",
                    bench.precision
                );
                known += 1;
            }
        }
        assert!(known > terms.len() * x.len() / 4, "{known}");
    }
}

#[test]
fn a_wide_library_of_functions_selects_the_same_on_every_device() {
    let mut random = Rng::with_seed(4);
    let mut columns: Vec<Vec<f64>> = (0..12).map(|_| uniform(&mut random, 300, 0.2, 3.0)).collect();
    columns[11].iter_mut().for_each(|value| *value *= 1e25);
    let law = |row: usize| {
        columns[0][row].sin() + columns[1][row] * columns[2][row] + columns[11][row].log10()
    };
    let y: Vec<f64> = (0..300).map(|row| law(row) + 0.01 * noise(&mut random)).collect();
    let data = columns.iter().enumerate().fold(
        table([("y", y), ("w", uniform(&mut random, 300, 1.0, 50.0))]),
        |data, (index, values)| data.with_numbers(&format!("x{index}"), values.clone()).unwrap(),
    );
    let library = Library::new()
        .degree(5)
        .interactions(3)
        .functions(["sin", "log", "exp", "tanh"])
        .term("2*sin(x0)");
    let regression =
        Regression::new("y").library(library).weights("w").strategy(Strategy::Frols).max_terms(5);
    let report = fit_everywhere(&regression, &data);
    assert!(
        report.candidates() > 2048
            && report.warnings().join("\n").contains("2*sin(x0) (of sin(x0))")
    );
    for gpu in gpus() {
        let report = regression.clone().engine(&gpu).fit(&data).unwrap();
        let mut scans = report.stages().iter().filter(|stage| stage.name() == "scan");
        assert!(scans.any(|stage| stage.devices()[0] != "cpu"));
    }
}

#[test]
fn predictions_on_a_gpu_are_those_of_the_cpu() {
    let (mut u, mut y) = (uniform(&mut Rng::with_seed(5), 20_000, 0.5, 2.0), vec![1f64; 20_000]);
    (1..y.len()).for_each(|t| y[t] = 0.5 * y[t - 1].cos() + u[t].powf(1.5) + u[t - 1].ln());
    let library = Library::new().degree(1).functions(["cos", "log"]);
    let fitted = table([("u", u[..500].to_vec()), ("y", y[..500].to_vec())]);
    let system = Narx::new(["y"])
        .library(library.clone().term("u^1.5"))
        .engine(&cpu())
        .fit(&fitted)
        .unwrap()
        .best();
    let model =
        Regression::new("y").library(library).min_terms(4).fit(&fitted).unwrap().best().clone();
    (u[300], u[700], u[17_000], y[900]) = (f64::NAN, 1e30, -1.0, f64::NAN);
    let data = table([("u", u), ("y", y)]);
    let (plain, ahead) = (model.predict(&data).unwrap(), system.predict(&data, 1).unwrap());
    assert_eq!(format!("{:?}", cpu().predict(&model, &data).unwrap()), format!("{plain:?}"));
    for gpu in gpus() {
        let (on_gpu, run) =
            (gpu.predict(&model, &data).unwrap(), gpu.predict_one_step(&system, &data).unwrap());
        assert_eq!((on_gpu.warnings(), run.warnings()), (plain.warnings(), ahead.warnings()));
        for (got, wanted) in
            [(&on_gpu, &plain), (run.output("y").unwrap(), ahead.output("y").unwrap())]
        {
            let pairs = || got.values().iter().zip(wanted.values());
            assert!(
                pairs().all(|(a, b)| (a - b).abs() <= 1e-10 * b.abs().max(2.0)
                    || (a.is_nan() && b.is_nan()))
            );
            assert!(pairs().filter(|(a, b)| a != b).count() > 1000, "the GPU made none of them");
        }
    }
}
