//! Checks on the gas that involve more than one key.

use glam::DVec3;

use super::Document;
use super::body::Body;
use super::simulation::{Face, GasSetup};
use super::time::Time;
use crate::error::Result;

/// Active voxels. At about 130 bytes each, few machines could hold more.
pub const MOST_VOXELS: f64 = 2e9;
/// Speed in m/s that counts as divergence. It is far past the speed of sound, and the model is
/// low-Mach.
pub const FASTEST: f64 = 1000.0;
/// For a collider that is faster than that.
pub const JUMP_HELP: &str = "if it is meant to jump, give it \"step\" keys, or hide it in its file while it moves; or set collides = false";

pub fn validate(settings: &GasSetup, document: &Document) -> Result<()> {
    check_bounds(settings, document)?;
    check_faces(settings, document)?;
    super::fire::validate(settings, document)?;
    let kinds = || {
        settings
            .sources
            .iter()
            .filter(|(_, source)| source.molar_mass.is_some() || source.gives_smoke())
    };
    if let Some((name, source)) = kinds().find(|(_, source)| source.molar_mass.is_some())
        && (settings.fire.is_some()
            || kinds().any(|(_, other)| other.molar_mass != source.molar_mass))
    {
        let help = "give every source of smoke the same molar_mass, and leave fire out";
        return Err(document.error(
            &["source", name, "molar_mass"],
            "the air carries only one kind of smoke",
            help,
        ));
    }
    for (name, source) in &settings.sources {
        if let (Some(start), Some(stop)) = (source.start, source.stop)
            && stop <= start
        {
            let help = format!("use a time after start, which is {start}");
            return Err(document.error(
                &["source", name, "stop"],
                "the source stops before it starts",
                &help,
            ));
        }
        let size = 2.0 * source.body.shape.half_size() / settings.gas.voxel_size;
        let size = settings.cell_box().map_or(size, |(_, counts)| size.min(counts));
        check_size(size, &format!("source.{name}"), document)?;
    }
    Ok(())
}

/// Animators park a prop far away by moving it there in one frame. A mesh that deforms is left to the
/// solver, as this would read all its frames.
pub(super) fn warn_of_a_jump(name: &str, collider: &Body, time: &Time, document: &Document) {
    if collider.deformation.is_some() {
        return;
    }
    let spans = collider.spans([time.origin(), time.of_frame(*time.frames().end())]);
    let mut speeds = spans.into_iter().map(|span| (span[1], collider.top_speed(span)));
    if let Some((at, speed)) = speeds.find(|&(_, speed)| speed > FASTEST) {
        let frame = time.clock().frame(at).round();
        document.warn(&["object", name], &format!(
            "on its way to frame {frame} it moves at {speed:.0} m/s, at which the gas solver stops\n  help: {JUMP_HELP}"
        ));
    }
}

fn check_size(voxels: DVec3, what: &str, document: &Document) -> Result<()> {
    let count = voxels.max(DVec3::splat(8.0)).element_product();
    if count <= MOST_VOXELS {
        return Ok(());
    }
    let problem = format!("{what} would take {count:.1e} voxels, and the limit is {MOST_VOXELS:e}");
    Err(document.error(
        &["gas", "voxel_size"],
        &problem,
        "use a larger voxel_size; lengths are in metres",
    ))
}

fn check_bounds(settings: &GasSetup, document: &Document) -> Result<()> {
    let gas = &settings.gas;
    let Some((_, counts)) = settings.cell_box() else {
        let needs_bounds = [
            ("walls", !gas.walls.is_empty()),
            ("no_slip", !gas.no_slip.is_empty()),
            ("moving", !gas.moving.is_empty()),
            ("periodic", !gas.periodic.is_empty()),
            ("sparse", !gas.sparse),
        ];
        let help = "add gas.bounds = { min = [x, y, z], max = [x, y, z] }";
        let found = needs_bounds.iter().find(|(_, used)| *used);
        return found.map_or(Ok(()), |(key, _)| {
            Err(document.error(&["gas", key], "this needs a box", help))
        });
    };
    if counts.min_element() < 1.0 {
        let help = "put max at least gas.voxel_size above min on every axis, and above the ground";
        return Err(document.error(&["gas", "bounds"], "the box holds no voxel", help));
    }
    if settings.is_dense() {
        check_size(counts, "gas.bounds", document)?;
    } else {
        check_size(
            DVec3::new(counts.max_element(), 0.0, 0.0),
            "a line across gas.bounds",
            document,
        )?;
    }
    for &axis in &gas.periodic {
        let count = counts[axis as usize];
        if count % 8.0 != 0.0 {
            let problem =
                format!("a periodic axis needs a multiple of 8 voxels, and {axis:?} has {count}");
            let help = format!(
                "make the box {} m long there",
                (count / 8.0).ceil() * 8.0 * gas.voxel_size
            );
            return Err(document.error(&["gas", "periodic"], &problem, &help));
        }
    }
    Ok(())
}

fn check_faces(settings: &GasSetup, document: &Document) -> Result<()> {
    let gas = &settings.gas;
    let moving: Vec<Face> = gas.moving.keys().copied().collect();
    let mut taken: [Option<&str>; 6] = std::array::from_fn(|face| {
        gas.periodic.iter().any(|&axis| axis as usize == face / 2).then_some("periodic")
    });
    for (key, faces) in [("walls", &gas.walls), ("no_slip", &gas.no_slip), ("moving", &moving)] {
        for &face in faces {
            if let Some(other) = taken[face as usize].replace(key).filter(|&other| other != key) {
                let problem = format!("a face is in both gas.{other} and gas.{key}");
                return Err(document.error(&["gas", key], &problem, "give each face one kind"));
            }
        }
    }
    if gas
        .moving
        .iter()
        .any(|(face, velocity)| velocity.values().any(|value| value[face.axis()] != 0.0))
    {
        let help = "make that component 0; an [object] can push the gas";
        return Err(document.error(&["gas", "moving"], "a face can only slide along itself", help));
    }
    Ok(())
}
