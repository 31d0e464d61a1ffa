//! Validation cases, and what they find. Each solver keeps its own, in a file `cases.rs`, and both
//! `flashpot validate` and `cargo test` run those.

use std::path::Path;

use glam::DVec2;

use crate::error::{Error, Result};
use crate::scene::Scene;
use crate::scene::imported::{CameraFile, Reader};
use crate::scene::shape::MeshFile;
use crate::scene::time::Time;

const NO_FILES: &str = "a case reads no files\n  help: remove the edit";

/// What kind of thing the reference is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Basis {
    /// A formula, or a computation that is far more precise than the tolerance.
    Exact,
    Measurement,
    /// A fit to measurements of other things, or a rule of thumb.
    Correlation,
}

/// What passing a case shows.
#[derive(Clone, Copy, PartialEq)]
pub enum Proof {
    /// That the equations are solved rightly.
    Exact,
    /// That they are the right equations: they predict an experiment.
    Measured,
    /// Only that the constants which were chosen for it still fit.
    Calibrated,
}

/// How long a validation case takes, which decides where it runs.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum TestTier {
    /// Seconds, at its small size.
    Quick,
    /// Its small size is for the tests.
    Slow,
    /// It has no small size.
    Long,
}

pub struct Case {
    pub id: &'static str,
    pub basis: Basis,
    /// Whether one of Flashpot's constants was chosen with it in view.
    pub is_calibration: bool,
    pub tier: TestTier,
    pub about: &'static str,
    pub source: &'static str,
    pub run: fn(&mut Trial) -> Result<()>,
}

pub struct Check {
    pub what: String,
    pub found: f64,
    pub expected: f64,
    pub allowed: [f64; 2],
}

pub struct Curve {
    pub name: String,
    pub is_reference: bool,
    /// Whether its points are joined.
    pub is_line: bool,
    pub points: Vec<DVec2>,
}

/// One run of a case.
#[derive(Default)]
pub struct Trial {
    pub is_full: bool,
    /// Applied to every scene that it runs.
    pub edits: Vec<String>,
    pub scenes: Vec<String>,
    pub checks: Vec<Check>,
    pub axes: [&'static str; 2],
    pub is_log: bool,
    pub curves: Vec<Curve>,
}

impl Case {
    pub fn proof(&self) -> Proof {
        match self.basis {
            _ if self.is_calibration => Proof::Calibrated,
            Basis::Exact => Proof::Exact,
            Basis::Measurement | Basis::Correlation => Proof::Measured,
        }
    }
}

impl Check {
    pub fn passes(&self) -> bool {
        (self.allowed[0]..=self.allowed[1]).contains(&self.found)
    }
}

struct NoFiles;

impl Reader for NoFiles {
    fn mesh(&self, _: &Path, _: Option<&str>, _: &Time) -> Result<MeshFile> {
        Err(Error::input(NO_FILES))
    }

    fn camera(&self, _: &Path, _: Option<&str>, _: &Time) -> Result<CameraFile> {
        Err(Error::input(NO_FILES))
    }
}

impl Trial {
    pub fn size<T>(&self, small: T, full: T) -> T {
        if self.is_full { full } else { small }
    }

    pub fn scene(&mut self, text: &str) -> Result<Scene> {
        self.scenes.push(text.lines().map(str::trim).collect::<Vec<_>>().join("\n"));
        Scene::with_reader(Path::new("case.toml"), text, &self.edits, &NoFiles)
    }

    pub fn between(
        &mut self,
        what: impl Into<String>,
        found: f64,
        expected: f64,
        allowed: [f64; 2],
    ) {
        self.checks.push(Check { what: what.into(), found, expected, allowed });
    }

    pub fn close(&mut self, what: impl Into<String>, found: f64, expected: f64, gap: f64) {
        self.between(what, found, expected, [expected - gap, expected + gap]);
    }

    pub fn near(&mut self, what: impl Into<String>, found: f64, expected: f64, share: f64) {
        self.close(what, found, expected, share * expected.abs());
    }

    /// For an error, which should be 0.
    pub fn at_most(&mut self, what: impl Into<String>, found: f64, most: f64) {
        self.between(what, found, 0.0, [0.0, most]);
    }

    fn curve(
        &mut self,
        name: &str,
        [is_reference, is_line]: [bool; 2],
        points: impl IntoIterator<Item = impl Into<DVec2>>,
    ) {
        self.curves.push(Curve {
            name: name.into(),
            is_reference,
            is_line,
            points: points.into_iter().map(Into::into).collect(),
        });
    }

    pub fn our_line(&mut self, name: &str, points: impl IntoIterator<Item = impl Into<DVec2>>) {
        self.curve(name, [false, true], points);
    }

    pub fn our_points(&mut self, name: &str, points: impl IntoIterator<Item = impl Into<DVec2>>) {
        self.curve(name, [false, false], points);
    }

    pub fn their_points(&mut self, name: &str, points: impl IntoIterator<Item = impl Into<DVec2>>) {
        self.curve(name, [true, false], points);
    }

    pub fn formula(&mut self, name: &str, [from, to]: [f64; 2], value: impl Fn(f64) -> f64) {
        let places = (0..=60).map(|step| from + (to - from) * f64::from(step) / 60.0);
        self.curve(name, [true, true], places.map(|place| (place, value(place))));
    }

    /// Plots errors against sizes, and checks the slope between the two finest.
    pub fn converges(&mut self, name: &str, errors: &[(f64, f64)], order: f64, allowed: [f64; 2]) {
        let [.., (coarse, worse), (fine, better)] = *errors else { return };
        let found = libm::log(worse / better) / libm::log(coarse / fine);
        self.between(format!("Order of convergence, {name}"), found, order, allowed);
        self.is_log = true;
        self.our_points(name, errors.iter().copied());
        self.formula(&format!("Order {order}"), [fine, errors[0].0], |size| {
            better * libm::pow(size / fine, order)
        });
    }
}

/// Declares `CASES`, and a test for each. An entry names the function that runs it, and has
/// `+ Calibrated` after its basis if a constant was chosen to pass it.
macro_rules! cases {
    ($($(#[$test:meta])? $id:ident: $basis:ident $(+ $proof:ident)?, $tier:ident, $about:literal, $source:expr;)*) => {
        pub const CASES: &[$crate::evidence::Case] = &[$($crate::evidence::Case {
            id: stringify!($id),
            basis: $crate::evidence::Basis::$basis,
            is_calibration: !<[$crate::evidence::Proof]>::is_empty(&[$($crate::evidence::Proof::$proof)?]),
            tier: $crate::evidence::TestTier::$tier,
            about: $about,
            source: $source,
            run: $id,
        }),*];

        #[cfg(test)]
        mod passes {
            $(#[test] $(#[$test])? fn $id() { $crate::evidence::assert_passes(super::$id); })*
        }
    };
}
pub(crate) use cases;

#[cfg(test)]
pub fn assert_passes(run: fn(&mut Trial) -> Result<()>) {
    let mut trial = Trial::default();
    // On a worker, as in `validate`: from outside the pool each kernel costs two context switches.
    rayon::scope(|_| run(&mut trial)).unwrap();
    assert!(!trial.checks.is_empty());
    for check @ Check { what, found, allowed, .. } in &trial.checks {
        assert!(check.passes(), "{what}: {found} is outside {allowed:?}");
    }
}
