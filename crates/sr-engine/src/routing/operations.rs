//! Each operation of a backend: what it demands, and how it moves to another device.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use sr_core::internal::{
    Accuracy, Backend, Batch, Correlations, Correlator, ForwardStep, Gram, Landscape, Matrix,
    Member, Monitor, Node, Normal, Optimiser, PANEL_ROWS, PART_WORK, Pass, Products, Projection,
    RawColumns, Scanned, Scanner, Screen, Search, Side, Starts, Subset, Survivor, Triangle,
    Workers,
};
use sr_model::Result;
use sr_model::internal::Term;

use super::costs::{Demand, Estimate, Operation};
use super::{Decision, MOST_SEATS, Place, Team, grid, ranges};

/// The passes that a wide library is expected to need.
const EXPECTED_PASSES: f64 = 8.0;

/// One thing on each device that has needed it.
pub(super) struct Residents<T>([OnceLock<Result<T>>; 1 + MOST_SEATS]);

impl<T> Residents<T> {
    fn new() -> Self {
        Self(std::array::from_fn(|_| OnceLock::new()))
    }

    fn has(&self, seat: usize) -> bool {
        self.0[1 + seat].get().is_some()
    }

    fn on(
        &self,
        team: &Team,
        place: Place,
        make: impl FnOnce(&dyn Member) -> Result<T>,
    ) -> Result<&T> {
        let own = &self.0[place.map_or(0, |seat| 1 + seat)];
        own.get_or_init(|| make(team.device(place)?)).as_ref().map_err(Clone::clone)
    }
}

/// A team as a backend.
pub(crate) struct Routed(pub(crate) Arc<Team>);

impl Routed {
    /// Forming the products of so many `columns` in tiles, and `more` multiplications.
    fn products(rows: usize, columns: usize, more: f64) -> Demand {
        let (panels, side, rows) = (rows.div_ceil(PANEL_ROWS) as f64, columns as f64, rows as f64);
        let tiles = (side / 512.0).ceil() * (side / 512.0 + 1.0).ceil() / 2.0;
        Demand {
            parts: if columns > 128 { side / 128.0 } else { 1.0 },
            launches: panels * (1.0 + tiles / 2.0) + tiles,
            bytes: 8.0 * side * (rows + 2.0 * side),
            // Each product is also stored twice, and a small matrix is no full tile.
            ..Demand::new(
                Operation::Gram,
                (rows + (side / 4.0).min(100.0)) * (side + 16.0) * side / 2.0 + more,
            )
        }
    }

    /// The GPUs that are nearly as fast as the best one, where a call can use several.
    fn choose_several(&self, demand: &Demand) -> Decision {
        let mut decision =
            self.0.decide(demand, |_, seat| seat.estimate(demand, true), Estimate::beats);
        if self.0.is_auto() {
            let limit = 2.0 * decision.estimates[0].total();
            decision.truncate(decision.estimates.partition_point(|own| own.total() <= limit));
        }
        decision
    }
}

impl Backend for Routed {
    fn workers(&self) -> Option<&Workers> {
        self.0.engine.workers.as_ref()
    }

    fn prepare(&self, projection: &Projection, monitor: &Monitor) -> Result<Box<dyn Screen>> {
        let (team, columns) = (&self.0, &projection.columns);
        let demand = Self::products(columns.rows(), columns.columns(), 0.0);
        let form = |places: &[Place]| match *places {
            [place] => Ok(team.device(place)?.prepare(projection, monitor)?.gram().clone()),
            _ => grid::deal_rows(team, places, projection, monitor).map(Arc::new),
        };
        let mut decision = self.choose_several(&demand);
        decision.truncate(columns.rows().div_ceil(PANEL_ROWS).max(1));
        let gram = team.carry_out(("gram", &demand), &decision, monitor, form)?;
        Ok(Box::new(RoutedScreen {
            team: team.clone(),
            gram,
            screens: Residents::new(),
            uploads: Residents::new(),
        }))
    }

    fn factorise(&self, normal: Normal<'_>, monitor: &Monitor) -> Result<Triangle> {
        let (team, size) = (&self.0, normal.rows.columns());
        let demand = Self::products(normal.rows.rows(), size, (size as f64).powi(3) / 6.0);
        let factorise = |places: &[Place]| match *places {
            [place] => team.device(place)?.factorise(normal, monitor),
            _ => grid::factorise(team, places, normal, monitor),
        };
        team.carry_out(("solve", &demand), &self.choose_several(&demand), monitor, factorise)
    }

    fn correlator<'a>(
        &self,
        products: &'a Products<'a>,
        _: &Monitor,
    ) -> Result<Box<dyn Correlator + 'a>> {
        // All passes stay on one device, since the first one's error bound must hold for the rest.
        let one = pass_demand(products, products.times.len(), Accuracy::Rough);
        let all = Demand {
            work: EXPECTED_PASSES * one.work,
            launches: EXPECTED_PASSES * one.launches,
            bytes: EXPECTED_PASSES * one.bytes,
            ..one
        };
        let place = self.0.choose(&all, |_| false).places[0];
        let (team, correlators) = (self.0.clone(), Residents::new());
        Ok(Box::new(RoutedCorrelator {
            team,
            products,
            place,
            has_moved: AtomicBool::new(false),
            correlators,
        }))
    }

    fn optimiser<'a>(
        &self,
        landscape: &'a Landscape,
        most_plain: usize,
        _: &Monitor,
    ) -> Result<Box<dyn Optimiser + 'a>> {
        Ok(Box::new(RoutedOptimiser {
            team: self.0.clone(),
            landscape,
            most_plain,
            optimisers: Residents::new(),
        }))
    }

    fn scanner(
        &self,
        raw: &dyn Fn() -> RawColumns,
        may_decline: bool,
    ) -> Result<Option<Box<dyn Scanner>>> {
        let team = &self.0;
        match team.named.iter().find(|place| place.is_some()) {
            None if !(team.is_auto() && may_decline) => Ok(None),
            Some(&place) if !may_decline => team.device(place)?.scanner(raw, false),
            _ => Ok(Some(Box::new(RoutedScanner {
                team: team.clone(),
                raw: raw(),
                scanners: Residents::new(),
            }))),
        }
    }
}

pub(super) struct RoutedScreen {
    pub(super) team: Arc<Team>,
    gram: Arc<Gram>,
    screens: Residents<Box<dyn Screen>>,
    /// The devices whose batches or greedy steps have needed the matrix.
    uploads: Residents<()>,
}

impl RoutedScreen {
    pub(super) fn on(&self, place: Place) -> Result<&dyn Screen> {
        self.screens
            .on(&self.team, place, |device| Ok(device.screen(self.gram.clone())))
            .map(AsRef::as_ref)
    }

    /// Does `work` on a device that reads the whole matrix. One that cannot hold it leaves that to the CPU.
    fn run<T>(
        &self,
        stage: &'static str,
        demand: Demand,
        monitor: &Monitor,
        work: impl Fn(&dyn Screen) -> Result<T>,
    ) -> Result<T> {
        let (team, columns) = (&self.team, self.gram.candidates() + 1);
        let demand = Demand { resident_bytes: 4.0 * (columns * columns) as f64, ..demand };
        let mut decision = team.choose(&demand, |seat| self.uploads.has(seat));
        if team.device(decision.places[0]).is_ok_and(|device| !device.holds_gram(columns)) {
            decision = Decision {
                places: vec![None],
                estimates: vec![team.on_cpu(&demand)],
                alternative: None,
            };
        }
        team.carry_out((stage, &demand), &decision, monitor, |places| {
            self.uploads.on(team, places[0], |_| Ok(()))?;
            work(self.on(places[0])?)
        })
    }
}

impl Screen for RoutedScreen {
    fn gram(&self) -> &Arc<Gram> {
        &self.gram
    }

    fn score(
        &self,
        batch: Batch<'_>,
        side: Side,
        threshold: f64,
        monitor: &Monitor,
    ) -> Result<Vec<Survivor>> {
        let (count, size) = (batch.count() as f64, batch.size());
        let listed =
            if matches!(batch, Batch::Listed { .. }) { 4.0 * count * size as f64 } else { 0.0 };
        let demand = Demand {
            variant: if size <= 6 { size } else { size.next_multiple_of(12).min(24) },
            parts: (count / 4096.0).ceil(),
            bytes: listed + if threshold.is_finite() { 0.0 } else { 16.0 * count },
            ..Demand::new(Operation::Batch, count * (size + 3).pow(2) as f64)
        };
        self.run("batch", demand, monitor, |screen| screen.score(batch, side, threshold, monitor))
    }

    fn forward(&self, start: &[u32], steps: usize, monitor: &Monitor) -> Result<Vec<ForwardStep>> {
        let (candidates, size) = (self.gram.candidates() as f64, (start.len() + steps) as f64);
        let demand = Demand {
            launches: 1.0 + size / 4.0,
            bytes: 8.0 * candidates * (size + 2.0),
            ..Demand::new(Operation::Forward, size * (candidates + 16.0) * (size / 2.0 + 8.0))
        };
        self.run("forward", demand, monitor, |screen| screen.forward(start, steps, monitor))
    }

    fn search(&self, search: &Search<'_>, node: Node) -> Result<()> {
        ranges::search(self, search, node)
    }
}

fn pass_demand(products: &Products<'_>, rows: usize, accuracy: Accuracy) -> Demand {
    let (terms, rows) = (products.terms.len() as f64, rows as f64);
    Demand {
        variant: usize::from(accuracy == Accuracy::Full),
        parts: (rows / 1584.0).ceil(),
        launches: 2.0 + terms * rows / 5e8,
        bytes: 8.0 * (terms + rows),
        resident_bytes: 8.0 * (products.series_and_history().0 * products.times.len()) as f64
            + 40.0 * terms,
        ..Demand::new(Operation::Correlate, terms * (rows + 100.0))
    }
}

struct RoutedCorrelator<'a> {
    team: Arc<Team>,
    products: &'a Products<'a>,
    place: Place,
    has_moved: AtomicBool,
    correlators: Residents<Box<dyn Correlator + 'a>>,
}

impl Correlator for RoutedCorrelator<'_> {
    fn correlate(&self, pass: Pass<'_>, monitor: &Monitor) -> Result<Correlations> {
        let Self { team, products, correlators, .. } = self;
        let place = self.place.filter(|_| !self.has_moved.load(Ordering::Relaxed));
        let demand = pass_demand(products, pass.vector.len(), pass.accuracy);
        let estimate = match place {
            _ if !team.is_watched() => Estimate::default(),
            Some(seat) => team.seats()[seat].estimate(&demand, correlators.has(seat)),
            None => team.on_cpu(&demand),
        };
        let decision =
            Decision { places: vec![place], estimates: vec![estimate], alternative: None };
        team.carry_out(("forward", &demand), &decision, monitor, |places| {
            // In f64 the CPU errs no more than the GPU that it replaces, in whatever precision.
            let has_moved = places[0] != self.place;
            self.has_moved.store(has_moved, Ordering::Relaxed);
            let pass =
                Pass { accuracy: if has_moved { Accuracy::Full } else { pass.accuracy }, ..pass };
            correlators
                .on(team, places[0], |device| device.correlator(products, monitor))?
                .correlate(pass, monitor)
        })
    }
}

struct RoutedOptimiser<'a> {
    team: Arc<Team>,
    landscape: &'a Landscape,
    most_plain: usize,
    optimisers: Residents<Box<dyn Optimiser + 'a>>,
}

impl Optimiser for RoutedOptimiser<'_> {
    fn optimise(
        &self,
        subsets: &[Subset],
        starts: &mut Starts,
        steps: usize,
        monitor: &Monitor,
    ) -> Result<()> {
        let Self { team, landscape, most_plain, optimisers } = self;
        let (raw, count) = (&landscape.raw, starts.subsets.len() as f64);
        let Some(last) = starts.subsets.last().map(|&own| &subsets[own as usize]) else {
            return Ok(());
        };
        let (look, rows) = (last.work(raw), last.rows.len() as f64);
        // A look without derivatives costs half, and most descents end early.
        let work = count * look * if steps == 0 { 0.5 } else { 1.0 + steps as f64 / 6.0 };
        let demand = Demand {
            // Every form is a kernel of its own.
            variant: landscape.form.fingerprint(),
            parts: (work / PART_WORK).ceil(),
            threads: count,
            // The CPU's count allows for what each look costs besides its rows.
            gpu_factor: (rows + 8.0) / (rows + 128.0),
            launches: 2.0 + (1 + steps / 4) as f64 * rows / 2000.0,
            bytes: 100.0 * count,
            resident_bytes: 8.0
                * (raw.rows * (raw.values.len() + landscape.plain.columns())) as f64,
            ..Demand::new(Operation::Optimise, work)
        };
        let decision = team.choose(&demand, |seat| optimisers.has(seat));
        let before =
            (team.is_auto() && decision.places != [None]).then(|| starts.positions.clone());
        team.carry_out(("optimise", &demand), &decision, monitor, |places| {
            before.iter().for_each(|before| starts.positions.clone_from(before));
            let make = |device: &dyn Member| device.optimiser(landscape, *most_plain, monitor);
            optimisers.on(team, places[0], make)?.optimise(subsets, starts, steps, monitor)
        })
    }
}

/// It declines the scans that the CPU should do, which the host then makes in its own way.
struct RoutedScanner {
    team: Arc<Team>,
    raw: RawColumns,
    scanners: Residents<Option<Box<dyn Scanner>>>,
}

impl Scanner for RoutedScanner {
    fn scan(
        &self,
        terms: &[Term],
        vectors: &Matrix,
        accuracy: Accuracy,
        monitor: &Monitor,
    ) -> Result<Vec<Scanned>> {
        let Self { team, raw, scanners } = self;
        let (count, width) = (terms.len() as f64, vectors.columns() as f64);
        let demand = Demand {
            parts: count,
            gpu_factor: raw.rows.next_multiple_of(256) as f64 / raw.rows as f64,
            launches: 1.0 + count * raw.rows as f64 / 4e6,
            // The host compiles each term.
            bytes: count * (600.0 + 8.0 * width * raw.rows.div_ceil(256) as f64),
            ..Demand::new(Operation::Scan, count * raw.rows as f64 * (8.0 + width))
        };
        let decision = team.choose(&demand, |_| true);
        if decision.places == [None] {
            return Ok(Vec::new());
        }
        team.carry_out(("scan", &demand), &decision, monitor, |places| {
            match scanners.on(team, places[0], |device| device.scanner(&|| raw.clone(), true))? {
                Some(scanner) => scanner.scan(terms, vectors, accuracy, monitor),
                None => Ok(Vec::new()),
            }
        })
    }

    fn values(&self, _: &Term, _: Accuracy, _: &Monitor) -> Result<Vec<(f64, f64)>> {
        Ok(vec![(0.0, f64::INFINITY); self.raw.rows])
    }
}
