//! Wedges, as in Houdini: variants of a scene over a range of values, compared on a contact sheet.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::claim::{Claim, Role};
use crate::develop::contact_sheet;
use crate::error::{Error, Result};
use crate::event::Event;
use crate::formats::png;
use crate::pipeline::cache::keys::Keys;
use crate::pipeline::shot::{Options, Shot};
use crate::pipeline::stages::develop;
use crate::pipeline::stages::simulate::Simulator;
use crate::store::{BakeKind, Manifest, Settings};

const MOST_VARIANTS: usize = 256;
/// Frames of each variant on the contact sheet.
const SHOWN: usize = 4;

/// Runs a scene once for each combination of values, and returns the path of their contact sheet.
///
/// Each of `variations` is `key.path=VALUE,VALUE,…`. Variant n fills `wedge/n/` in the output
/// folder, and those whose simulations and up-res are the same share the first one's cache.
pub fn wedge(
    path: &Path,
    options: &Options,
    variations: &[String],
    listener: impl Fn(Event) + Sync,
) -> Result<PathBuf> {
    let variants = combinations(variations)?;
    let (mut shots, mut caches, mut home) = (Vec::new(), BTreeMap::new(), None::<Shot>);
    for (number, edits) in (1..).zip(&variants) {
        let edits = [&options.edits[..], edits].concat();
        let mut shot = Shot::load(path, &Options { edits, ..options.clone() })?;
        if home.is_none() {
            shot.move_former_folder(&listener)?;
        }
        let home = home.get_or_insert_with(|| shot.in_folder(shot.folder.root.clone()));
        shot = shot.in_folder(home.folder.root.join("wedge").join(number.to_string()));
        let keys = Keys::new(&shot);
        let frames = *shot.scene.time.frames().start()..=*shot.unretimed().frames.end();
        let inputs: Vec<String> =
            keys.simulation_inputs(frames.clone()).values().map(Settings::digest).collect();
        let last = if shot.scene.upres.is_some() { BakeKind::Upres } else { BakeKind::Simulation };
        let owner = caches.entry((keys.of_bake(last).digest(), frames.into_inner(), inputs));
        let owner = owner.or_insert(shot.folder.root.clone());
        shot.folder.shared = Some(owner.clone()).filter(|owner| *owner != shot.folder.root);
        shot.unretimed.take();
        shot.pool.install(|| {
            Simulator::new(&shot, &|_| ())?;
            shot.renderer(&|_| ()).map(drop)
        })?;
        shots.push(shot);
    }

    let sheet = shots[0].folder.root.with_file_name("sheet.png");
    let manifest = Manifest::new(shots[0].folder.root.with_file_name(""), options.force);
    manifest.admit([sheet.clone()])?;
    for shot in &shots {
        let cache = shot.planned_cache().filter(|_| shot.folder.shared.is_none());
        shot.folder
            .manifest
            .admit(cache.chain(shot.planned_retimed()).chain(shot.planned_pictures()))?;
    }
    // Record the owner of a default folder, so that this scene finds it again.
    if let Some(home) = home.filter(|_| options.output.is_none()) {
        home.command(&listener, |listener| {
            Claim::new(&home, Role::ReadsCache, [], listener)?.commit()
        })?;
    }
    manifest.open()?;

    let mut cells = Vec::new();
    let columns =
        shots.iter().map(|shot| shot.frames.clone().count().min(SHOWN)).fold(SHOWN, usize::min);
    for (number, (shot, edits)) in (1..).zip(shots.iter().zip(&variants)) {
        listener(Event::Summary(&format!("variant {number}: {}", edits.join("  "))));
        if shot.scene.simulation.is_some() && shot.folder.shared.is_none() {
            shot.simulate(&listener)?;
        }
        shot.render(&listener)?;
        let frames: Vec<u32> = shot.frames.clone().collect();
        for frame in (1..=columns).map(|column| frames[column * frames.len() / columns - 1]) {
            let label = format!("{}\nvariant {number}, frame {frame}", edits.join("\n"));
            cells.push((develop::read_shown(shot, frame)?, label));
        }
    }
    let columns = if columns == 1 { (cells.len() as f64).sqrt().ceil() as usize } else { columns };
    manifest.write(&sheet, |file| png::write(file, &contact_sheet(&cells, columns).into()))?;
    manifest.take_warnings().iter().for_each(|warning| listener(Event::Warning(warning)));
    manifest.close().map(|()| sheet)
}

/// The edits of each variant. The last key changes fastest.
fn combinations(variations: &[String]) -> Result<Vec<Vec<String>>> {
    let mut variants = vec![Vec::new()];
    for variation in variations {
        let refuse = |problem: &str| {
            Error::input(format!(
                "--vary {variation}: {problem}\n  help: write a key and up to {MOST_VARIANTS} values in all, as in gas.vorticity=0,1,2"
            ))
        };
        let (key, list) = variation.split_once('=').ok_or_else(|| refuse("there is no `=`"))?;
        let values = values(list).ok_or_else(|| refuse("a value is missing"))?;
        if variants.len() * values.len() > MOST_VARIANTS {
            return Err(refuse("there are too many variants"));
        }
        let longer = |earlier: &Vec<String>, value| {
            [&earlier[..], &[format!("{}={value}", key.trim())]].concat()
        };
        variants = variants
            .iter()
            .flat_map(|earlier| values.iter().map(|value| longer(earlier, value)))
            .collect();
    }
    Ok(variants)
}

/// A list of TOML values, or else of bare words, which are taken as text.
fn values(list: &str) -> Option<Vec<toml::Value>> {
    let values = match format!("[{list}]").parse() {
        Ok(toml::Value::Array(values)) => values,
        _ => {
            let value =
                |word: &str| (!word.is_empty()).then(|| word.parse().unwrap_or(word.into()));
            list.split(',').map(str::trim).map(value).collect::<Option<_>>()?
        }
    };
    Some(values).filter(|values| !values.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_may_be_lists_or_bare_words_and_keys_multiply() {
        let variants = combinations(&["a=[1, 2],3.5".into(), "b = path, march".into()]).unwrap();
        let expected = [
            r#"a=[1, 2] b="path""#,
            r#"a=[1, 2] b="march""#,
            r#"a=3.5 b="path""#,
            r#"a=3.5 b="march""#,
        ];
        assert_eq!(variants.iter().map(|edits| edits.join(" ")).collect::<Vec<_>>(), expected);
        for bad in ["a", "a=", "a=1,,2"] {
            assert!(combinations(&[bad.into()]).unwrap_err().is_bad_input(), "{bad}");
        }
    }
}
