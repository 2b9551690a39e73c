//! What the columns' units are worth to a discovery.

use anyhow::Result;
use fastrand::Rng;
use sr_engine::internal::{count, duration};
use sr_engine::{Device, Engine, Library, Regression};

use crate::Options;
use crate::data::{Data, normal};
use crate::formula::{Formula, is_near};
use crate::table::Table;

const NOISE: f64 = 0.01;
/// A law is recovered from noisy rows if its mean relative error is below this share of the noise.
const RECOVERED: f64 = 0.2;

/// A name, a formula, its unit, and its variables as `name unit low high`.
type Law = (&'static str, &'static str, &'static str, &'static str);

/// No constant of these has a dimension.
#[rustfmt::skip]
const SIMILAR: [Law; 18] = [
    ("Dittus-Boelter", "0.023*k/D*(rho*v*D/mu)^0.8*(mu*cp/k)^0.4", "W/(m^2*K)", "k W/(m*K) 0.1 0.7, D m 0.01 0.1, rho kg/m^3 700 1200, v m/s 0.5 5, mu Pa*s 3e-4 3e-3, cp J/(kg*K) 1500 4500"),
    ("Ergun", "150*mu*v*L/d^2+1.75*rho*v^2*L/d", "Pa", "mu Pa*s 1e-3 5e-3, v m/s 0.005 0.2, L m 0.5 3, d m 0.001 0.01, rho kg/m^3 700 1200"),
    ("drag of a sphere", "3*pi*mu*d*v*(1+0.15*(rho*v*d/mu)^0.687)", "N", "mu Pa*s 1e-3 1e-2, d m 5e-4 5e-3, v m/s 0.01 0.2, rho kg/m^3 700 1200"),
    ("Ranz-Marshall", "k/d*(2+0.6*(v*d/nu)^0.5*(nu/a)^(1/3))", "W/(m^2*K)", "k W/(m*K) 0.02 0.6, d m 1e-4 2e-3, v m/s 0.05 2, nu m^2/s 1e-6 2e-5, a m^2/s 1e-6 2e-5"),
    ("fin", "sqrt(h*P*k*A)*dT*tanh(L*sqrt(h*P/(k*A)))", "W", "h W/(m^2*K) 10 100, P m 0.02 0.1, k W/(m*K) 20 200, A m^2 2e-5 2e-4, dT K 10 80, L m 0.02 0.15"),
    ("water waves", "sqrt(g*k*tanh(k*h))", "1/s", "g m/s^2 2 20, k 1/m 0.1 2, h m 0.3 4"),
    ("discharge", "U*(1-exp(-t/(R*C)))/R", "A", "U V 1 12, t s 0.01 0.3, R ohm 50 500, C F 1e-4 1e-3"),
    ("series circuit", "U/sqrt(R^2+(w*L-1/(w*C))^2)", "A", "U V 1 10, R ohm 20 100, w 1/s 500 2000, L H 0.02 0.1, C F 1e-5 5e-5"),
    ("fall with drag", "sqrt(m*g/c)*tanh(t*sqrt(c*g/m))", "m/s", "m kg 10 90, g m/s^2 2 20, c kg/m 0.1 1, t s 0.5 8"),
    ("barometer", "p0*exp(-M*g*h/(R*T))", "Pa", "p0 Pa 5e4 2e5, M kg/mol 0.01 0.05, g m/s^2 3 12, h m 100 9000, R J/(mol*K) 6 10, T K 200 320"),
    ("Planck", "2*h*f^3/c^2/(exp(h*f/(k*T))-1)", "J/m^2", "h J*s 1 3, f Hz 1 4, c m/s 1 4, k J/K 1 3, T K 1 4"),
    ("diffusion", "M/sqrt(4*pi*D*t)*exp(-x^2/(4*D*t))", "kg/m", "M kg 1 5, D m^2/s 0.5 2, t s 0.5 3, x m 0.1 3"),
    ("beam with shear", "F*L^3/(3*E*J)+1.2*F*L/(G*A)", "m", "F N 100 900, L m 0.1 0.5, E Pa 5e10 2e11, J m^4 1e-6 5e-6, G Pa 2e10 8e10, A m^2 5e-4 3e-3"),
    ("pipe wall", "2*pi*k*L*dT/log(b/a)", "W", "k W/(m*K) 0.03 1, L m 1 9, dT K 5 90, b m 0.06 0.2, a m 0.01 0.05"),
    ("rocket", "u*log(1+f/m)-g*t", "m/s", "u m/s 2000 4500, f kg 2000 9000, m kg 300 1500, g m/s^2 2 10, t s 20 120"),
    ("van der Waals", "n*R*T/(V-n*b)-a*n^2/V^2", "Pa", "n mol 1 3, R J/(mol*K) 7 9, T K 300 600, V m^3 5e-4 2e-3, b m^3/mol 2e-5 9e-5, a Pa*m^6/mol^2 0.1 0.6"),
    ("field of a ring", "mu*i*r^2/(2*(r^2+z^2)^1.5)", "T", "mu H/m 1e-6 5e-6, i A 1 9, r m 0.1 0.5, z m 0.05 0.8"),
    ("exchanger", "C*dT*(1-exp(-U*A/C))", "W", "C W/K 200 2000, dT K 10 80, U W/(m^2*K) 100 900, A m^2 0.5 4"),
];

/// These have constants with dimensions, which the units must not hide.
#[rustfmt::skip]
const OTHERS: [Law; 6] = [
    ("Arrhenius", "3.1e4*C*exp(-5200/T)", "mol/(L*s)", "C mol/L 0.1 2, T K 300 450"),
    ("Monod", "0.42*S*X/(1.7+S)", "g/(L*h)", "S g/L 0.1 20, X g/L 0.5 5"),
    ("pendulum", "2.006*sqrt(L)*(1+a^2/16)", "s", "L m 0.2 3, a rad 0.1 1.2"),
    ("cooling", "Ta+dT*exp(-0.031*t)", "K", "Ta K 270 300, dT K 20 90, t min 1 90"),
    ("braking", "0.9*v+v^2/(19.6*f)", "m", "v m/s 5 40, f 1 0.2 0.9"),
    ("Sutherland", "1.458e-6*T^1.5/(T+110.4)", "Pa*s", "T K 150 1500"),
];

/// The recovered laws, the forms that were fitted, and the seconds.
#[derive(Clone, Copy, Default)]
struct Outcome(usize, f64, f64);

/// Of `law` with this `noise`: without its units, and with them.
fn outcomes(
    &(id, text, unit, variables): &Law,
    noise: f64,
    options: &Options,
) -> Result<[Outcome; 2]> {
    let plain = Library::new().discover(true);
    let (mut with_units, mut ranges) = (plain.clone().unit("target", unit), Vec::new());
    for words in variables.split(", ").map(|variable| Vec::from_iter(variable.split(' '))) {
        with_units = with_units.unit(words[0], words[1]);
        ranges.push((words[0].to_owned(), words[2].parse()?, words[3].parse()?));
    }
    let (formula, mut random) = (
        Formula { id: id.to_owned(), text: text.to_owned(), variables: ranges },
        Rng::with_seed(7),
    );
    let (mut given, fresh): (Data, Data) =
        (formula.sample(&mut random)?, formula.sample(&mut random)?);
    let target = given.columns.len() - 1;
    given.columns[target].1.iter_mut().for_each(|y| *y *= 1.0 + noise * normal(&mut random));
    let outcome = |library: Library| -> Result<Outcome> {
        let regression = Regression::new("target").library(library).effort(if options.shrink {
            0.01
        } else {
            1.0
        });
        let report = regression.engine(&Engine::new().device(Device::Cpu)).fit(&given.table()?)?;
        let prediction = report.best().predict(&fresh.table()?)?;
        let errors = prediction
            .values()
            .iter()
            .zip(&fresh.columns[target].1)
            .map(|(found, y)| (found / y - 1.0).abs());
        let is_recovered = is_near(prediction.values(), &fresh)
            || errors.sum::<f64>() < RECOVERED * noise * report.rows() as f64;
        if options.verbose {
            eprintln!("{id} {is_recovered}, {} forms: {}", report.subsets_scored(), report.best());
        }
        Ok(Outcome(is_recovered.into(), report.subsets_scored(), report.seconds()))
    };
    Ok([outcome(plain)?, outcome(with_units)?])
}

/// Returns the number of rows printed.
pub fn run(options: &Options) -> Result<usize> {
    let mut table = Table::new(&[
        ("workload", 8),
        ("constants", 13),
        ("noise", 5),
        ("laws", 4),
        ("recovered", 9),
        ("with units", 10),
        ("forms", 7),
        ("share with units", 16),
        ("time", 7),
        ("share", 5),
    ]);
    let kinds = [("dimensionless", &SIMILAR[..]), ("dimensional", &OTHERS)];
    for ((kind, laws), noise) in kinds
        .into_iter()
        .flat_map(|kind| [(kind, 0.0), (kind, NOISE)])
        .filter(|_| options.wants("units"))
    {
        let (laws, mut totals) =
            (if options.shrink { &laws[5..6] } else { laws }, [Outcome::default(); 2]);
        for law in laws {
            for (total, Outcome(recovered, forms, seconds)) in
                totals.iter_mut().zip(outcomes(law, noise, options)?)
            {
                *total = Outcome(total.0 + recovered, total.1 + forms, total.2 + seconds);
            }
        }
        let ([without, with], share) =
            (totals, |part: f64, whole: f64| format!("{:.2}", part / whole));
        let counts = [laws.len(), without.0, with.0].map(|count| count.to_string());
        let work = [
            count(without.1),
            share(with.1, without.1),
            duration(without.2),
            share(with.2, without.2),
        ];
        table.row(
            &[
                &["units".to_owned(), kind.to_owned(), format!("{}%", 100.0 * noise)][..],
                &counts,
                &work,
            ]
            .concat(),
        );
    }
    Ok(table.rows)
}
