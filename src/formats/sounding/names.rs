//! Which column holds which quantity, and in what unit.

use crate::formats::table::Column;

pub const EXAMPLE: &str =
    "height (m), temperature (C), pressure (hPa), wind speed (m/s), wind direction (deg)";

/// Places in [`QUANTITIES`]. A title that fits several is the first of them.
pub const HEIGHT: usize = 0;
pub const TEMPERATURE: usize = 1;
pub const PRESSURE: usize = 2;
pub const DIRECTION: usize = 3;
pub const EASTWARD: usize = 4;
pub const NORTHWARD: usize = 5;
pub const SPEED: usize = 6;

/// Spellings, and the factor and the offset that give SI units.
type Unit = (&'static [&'static str], f64, f64);

pub struct Quantity {
    pub name: &'static str,
    /// A column is this one if its title has one of these words.
    words: &'static [&'static str],
    /// Or this letter, which also stands for other things, and one of the units.
    letter: &'static str,
    units: &'static [Unit],
    /// In SI units. Anything else is a mistake, or a mark for a missing value.
    pub range: [f64; 2],
}

const SPEEDS: &[Unit] = &[
    (&["m/s", "mps", "smps"], 1.0, 0.0),
    (&["kt", "kts", "kn", "knot", "knots"], 1852.0 / 3600.0, 0.0),
    (&["km/h", "kmh", "kph", "kmph"], 1.0 / 3.6, 0.0),
    (&["mph"], 0.44704, 0.0),
    // Last, so that a unit beside this name overrides the one in it.
    (&["sknt"], 1852.0 / 3600.0, 0.0),
];

pub const QUANTITIES: [Quantity; 7] = [
    Quantity {
        name: "height",
        words: &["height", "altitude", "alt", "hght", "hgt", "gph", "elevation"],
        letter: "z",
        units: &[
            (&["m", "metres", "meters", "gpm", "masl", "magl"], 1.0, 0.0),
            (&["km"], 1000.0, 0.0),
            (&["ft", "feet"], 0.3048, 0.0),
        ],
        range: [-1000.0, 84_000.0],
    },
    Quantity {
        name: "temperature",
        words: &[
            "temperature",
            "temp",
            "tmp",
            "tair",
            "tmpc",
            "tmpk",
            "tmpf",
            "tempc",
            "tempk",
            "tempf",
        ],
        letter: "t",
        units: &[
            (&["c", "degc", "celsius", "tmpc", "tempc"], 1.0, 273.15),
            (&["k", "kelvin", "degk", "tmpk", "tempk"], 1.0, 0.0),
            (&["f", "degf", "fahrenheit", "tmpf", "tempf"], 5.0 / 9.0, 459.67 * 5.0 / 9.0),
        ],
        range: [150.0, 350.0],
    },
    Quantity {
        name: "pressure",
        words: &["pressure", "pres", "press"],
        letter: "p",
        units: &[
            (&["hpa", "mb", "mbar", "millibars"], 100.0, 0.0),
            (&["pa"], 1.0, 0.0),
            (&["kpa"], 1000.0, 0.0),
            (&["inhg"], 3386.39, 0.0),
        ],
        range: [0.1, 120_000.0],
    },
    Quantity {
        name: "wind direction",
        words: &["direction", "dir", "drct", "wdir", "winddir", "winddirection", "wd"],
        letter: "",
        units: &[
            (&["rad", "radians"], 180.0 / std::f64::consts::PI, 0.0),
            (&["deg", ""], 1.0, 0.0),
        ],
        range: [0.0, 360.0],
    },
    Quantity {
        name: "u",
        words: &["uwnd", "ugrd", "uwind", "ucmp", "eastward", "zonal"],
        letter: "u",
        units: SPEEDS,
        range: [-200.0, 200.0],
    },
    Quantity {
        name: "v",
        words: &["vwnd", "vgrd", "vwind", "vcmp", "northward", "meridional"],
        letter: "v",
        units: SPEEDS,
        range: [-200.0, 200.0],
    },
    Quantity {
        name: "wind speed",
        words: &["speed", "sknt", "smps", "sped", "spd", "wspd", "windspeed", "wind", "ws"],
        letter: "",
        units: SPEEDS,
        range: [0.0, 200.0],
    },
];

/// Words of columns that only look like ours.
#[rustfmt::skip]
const LOOKALIKES: [&str; 17] = [
    "dew", "dewpoint", "frost", "ice", "wet", "vapour", "vapor", "potential", "virtual",
    "gust", "vertical", "ascent", "climb", "chill", "flag", "qc", "uncertainty",
];
/// Words of other columns that soundings often have.
#[rustfmt::skip]
const UNRELATED: [&str; 22] = [
    "dwpt", "dwpc", "dwpf", "td", "thta", "thte", "thtv", "humidity", "rh", "relh", "mixing", "mixr",
    "time", "date", "station", "levelcode", "lat", "latitude", "lon", "longitude", "bearing", "range",
];

/// Where a quantity is, and how it becomes SI.
#[derive(Clone, Copy)]
pub struct Source {
    pub column: usize,
    pub factor: f64,
    pub offset: f64,
}

/// In small letters. `WindSpeed` and `wind_speed` are two, and a unit with a stroke is one.
fn words(title: &str) -> Vec<String> {
    let mut spaced = String::new();
    for letter in title.replace('℃', " c").chars() {
        let is_hump =
            letter.is_ascii_uppercase() && spaced.ends_with(|last: char| last.is_ascii_lowercase());
        spaced.extend(is_hump.then_some(' '));
        spaced.push(if letter.is_ascii_alphanumeric() { letter } else { ' ' });
    }
    let mut spaced =
        format!(" {} ", spaced.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" "));
    for (parts, word) in [
        ("m s", "m/s"),
        ("m sec", "m/s"),
        ("ms 1", "m/s"),
        ("km h", "km/h"),
        ("km hr", "km/h"),
        ("h pa", "hpa"),
        ("k pa", "kpa"),
        ("in hg", "inhg"),
        ("m bar", "mbar"),
        ("above ground", "agl"),
        ("above the ground", "agl"),
        ("above surface", "agl"),
        ("a g l", "agl"),
    ] {
        spaced = spaced.replace(&format!(" {parts} "), &format!(" {word} "));
    }
    spaced.split_whitespace().map(String::from).collect()
}

fn has(words: &[String], wanted: &[&str]) -> bool {
    words.iter().any(|word| wanted.contains(&word.as_str()))
}

impl Quantity {
    fn unit(&self, words: &[String]) -> Option<&Unit> {
        self.units.iter().find(|unit| unit.0.contains(&"") || has(words, unit.0))
    }
}

/// The quantity that a title has a word of.
fn resemblance(title: &str, words: &[String]) -> Option<usize> {
    let is_lettered = |quantity: &Quantity| {
        let is_sure = title.len() == 1 || has(words, &["wind"]) || quantity.unit(words).is_some();
        is_sure && has(words, &[quantity.letter])
    };
    QUANTITIES.iter().position(|quantity| has(words, quantity.words) || is_lettered(quantity))
}

pub fn quantity_of(title: &str) -> Option<usize> {
    let words = words(title);
    resemblance(title, &words).filter(|_| !has(&words, &LOOKALIKES))
}

/// Whether a column that is not read may have been meant as one of these quantities.
pub fn may_be(title: &str, quantities: &[usize]) -> bool {
    let words = words(title);
    match resemblance(title, &words) {
        Some(quantity) => has(&words, &LOOKALIKES) && quantities.contains(&quantity),
        None => !quantities.is_empty() && !has(&words, &LOOKALIKES) && !has(&words, &UNRELATED),
    }
}

/// `ground` is the altitude that heights marked AGL count from.
pub fn sources(columns: &[Column], ground: f64) -> Result<[Option<Source>; 7], String> {
    let mut sources = [None; 7];
    let is_gempak = columns.iter().any(|column| column.title.eq_ignore_ascii_case("tmpc"));
    let found: Vec<_> = columns.iter().map(|column| quantity_of(&column.title)).collect();
    let is_pair = |pair: [usize; 2]| pair.iter().all(|&quantity| found.contains(&Some(quantity)));
    let spare: &[usize] = match [[SPEED, DIRECTION], [EASTWARD, NORTHWARD]].map(is_pair) {
        [true, _] => &[EASTWARD, NORTHWARD],
        [_, true] => &[SPEED, DIRECTION],
        _ if found.iter().flatten().all(|&quantity| quantity < DIRECTION) => &[],
        _ => {
            return Err(format!(
                "a wind needs both a speed and a direction, or both u and v\n  help: use a header such as: {EXAMPLE}"
            ));
        }
    };
    for (column, Column { title, .. }) in columns.iter().enumerate() {
        let Some(number) = found[column].filter(|number| !spare.contains(number)) else { continue };
        let (quantity, mut words) = (&QUANTITIES[number], words(title));
        // GEMPAK's names have fixed units.
        if is_gempak && words.len() == 1 && has(&words, &["hght", "pres"]) {
            words.extend(["m", "hpa"].map(String::from));
        }
        let Some(&(_, factor, offset)) = quantity.unit(&words) else {
            let known: Vec<&str> = quantity
                .units
                .iter()
                .map(|unit| unit.0[0])
                .filter(|&unit| unit != "sknt")
                .collect();
            return Err(format!(
                "`{title}` has no unit that is known\n  help: write one of {} after it, in brackets",
                known.join(", ")
            ));
        };
        let has_phrase = |phrase: &[&str]| words.windows(phrase.len()).any(|found| found == phrase);
        if number == DIRECTION && (has(&words, &["towards"]) || has_phrase(&["to", "direction"])) {
            return Err(format!(
                "`{title}` is where the wind goes\n  help: give the direction that it comes from"
            ));
        }
        if number == HEIGHT && has(&words, &["100", "1000"]) {
            return Err(format!(
                "`{title}` is in hundreds or thousands\n  help: give plain metres or feet, or km"
            ));
        }
        // ERA5's `z` is a geopotential: a height times standard gravity.
        let is_geopotential = number == HEIGHT && has_phrase(&["m", "2", "s", "2"]);
        let factor = if is_geopotential { factor / 9.80665 } else { factor };
        let offset =
            if number == HEIGHT && has(&words, &["agl", "magl"]) { ground } else { offset };
        if let Some(other) = sources[number].replace(Source { column, factor, offset }) {
            return Err(format!(
                "both `{}` and `{title}` could be the {}\n  help: rename or delete one",
                columns[other.column].title, quantity.name
            ));
        }
    }
    Ok(sources)
}
