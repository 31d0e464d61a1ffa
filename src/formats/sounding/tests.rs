use super::*;

fn read(bytes: &[u8], ground: f64) -> Result<Sounding> {
    super::read(bytes, ground).map(|file| file.sounding)
}

const CLEAN: &str =
    "height (m),temperature (C),pressure (hPa),wind speed (m/s),wind direction (deg)
100,12.5,1001,2,270\n900,8,,5.5,180\n2000,-1.5,795,9,\n";

#[test]
fn columns_come_in_si_units_with_gaps_left_out() {
    let sounding = read(CLEAN.as_bytes(), 0.0).unwrap();
    assert_eq!(sounding.temperature, [(100.0, 285.65), (900.0, 281.15), (2000.0, 271.65)]);
    assert_eq!(sounding.pressure, [(100.0, 100_100.0), (2000.0, 79_500.0)]);
    let winds: Vec<DVec3> = sounding.wind.iter().map(|level| level.1).collect();
    assert!(
        winds.len() == 2
            && winds[0].distance(DVec3::X * 2.0) + winds[1].distance(DVec3::Y * 5.5) < 1e-12
    );

    let other = read(b"Alt_ft AGL\tT [F]\tDRCT\tSKNT knots\n1000\t32\t0\t10", 50.0).unwrap();
    assert!(
        (other.temperature[0].0 - 354.8).abs() + (other.temperature[0].1 - 273.15).abs() < 1e-9
    );
    assert!((other.wind[0].1.y + 5.1444).abs() < 1e-4);
}

#[test]
fn what_spreadsheets_do_changes_nothing() {
    let rows: Vec<&str> = CLEAN.lines().collect();
    let saved: [Vec<u8>; 7] = [
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")).into(),
        CLEAN.replace(',', ";").replace('.', ",").into(),
        format!(
            "Height and temperature at dawn,,,,\n,,,,\n{}\n,,,,\n",
            CLEAN.to_uppercase().replace('\n', "\n\n")
        )
        .into(),
        [rows[0], rows[3], rows[2], rows[2], rows[1]].join("\n").into(),
        CLEAN.replace("temperature (C)", "\"Temperature, °C\"").replace("12.5", "\" 12,5\"").into(),
        [
            b"HGHT,TEMP,PRES,SPED,DRCT,dew point temperature\nm,\xb0C,hPa,m/s,deg,C\n",
            rows[1..].join(",3\n").as_bytes(),
        ]
        .concat(),
        CLEAN
            .replace("height (m)", "height_m")
            .replace("wind speed (m/s)", "wind_speed_m_s")
            .into(),
    ];
    for (number, bytes) in saved.iter().enumerate() {
        assert_eq!(
            read(bytes, 0.0).map_err(|error| error.to_string()),
            Ok(read(CLEAN.as_bytes(), 0.0).unwrap()),
            "{number}"
        );
    }
}

#[test]
fn what_is_ambiguous_names_its_cause() {
    for (text, message) in [
        (CLEAN.replace(" (C)", ""), "line 1: `temperature` has no unit"),
        (CLEAN.replace("(C)", "(K)"), "line 2: `12.5` cannot be a temperature"),
        (CLEAN.replace(",8,", ",-500,"), "line 3: `-500` cannot be"),
        (CLEAN.replace("12.5", "12,5"), "line 2: this row has more cells"),
        (CLEAN.replace("hPa", "Pa"), "line 2: `1001` cannot be the pressure"),
        (CLEAN.replace("wind speed", "u").replace("wind direction", "bearing"), "both u and v"),
        (CLEAN.repeat(2), "line 5: the header comes again"),
        (CLEAN.replace("pressure (hPa)", "altitude (ft)"), "could be the height"),
        (CLEAN.replace("wind direction", "bearing"), "both a speed and a direction"),
        ("z (m);T (C)\n100;12\n2.000;3".into(), "line 3: `2.000` under `z (m)` could be 2 or 2000"),
        (CLEAN.replace("height", "level"), "no row names a height"),
        (CLEAN.lines().next().unwrap().into(), "no values"),
    ] {
        let error = read(text.as_bytes(), 0.0).unwrap_err();
        assert!(error.is_bad_input() && error.to_string().contains(message), "{error}");
    }
}

const WYOMING: &str = "<H2>72520 PIT Observations at 12Z 01 Jan 2026</H2>
<PRE>
-----------------------------------------------------------------------------
   PRES   HGHT   TEMP   DWPT   RELH   MIXR   DRCT   SKNT   THTA   THTE   THTV
    hPa     m      C      C      %    g/kg    deg   knot     K      K      K
-----------------------------------------------------------------------------
 1000.0     50
  970.0    360   10.0    5.0     71   5.67    270     10  285.6  301.8  286.6
  300.0   9000  -40.0                         180     50  328.9         328.9
</PRE><H3>Station information and sounding indices</H3><PRE>
                           Station latitude: 40.53
              1000 hPa to 500 hPa thickness: 5500.00
";

#[test]
fn fixed_columns_keep_their_gaps() {
    let SoundingFile { sounding, note, warnings } = super::read(WYOMING.as_bytes(), 0.0).unwrap();
    assert_eq!(sounding.temperature, [(360.0, 283.15), (9000.0, 273.15 - 40.0)]);
    assert_eq!((sounding.pressure.len(), warnings.len()), (3, 0));
    assert!(sounding.wind[1].1.distance(DVec3::Y * 50.0 * 1852.0 / 3600.0) < 1e-12);
    assert!(note.contains("wind speed from `SKNT (knot)`"), "{note}");
    for (text, message) in [
        (WYOMING.repeat(2), "line 16: the header comes again"),
        (WYOMING.replace("         180", "     180"), "line 9: `180` stands under no one name"),
    ] {
        let error = read(text.as_bytes(), 0.0).unwrap_err();
        assert!(error.to_string().contains(message), "{error}");
    }
}

#[test]
fn marks_for_missing_values_are_gaps() {
    let due = read(CLEAN.replace(",8,", ",,").as_bytes(), 0.0).unwrap();
    for mark in ["M", "NaN", "-9999", "-999.9", "99999", "9999.0", "/////", "--", "#N/A"] {
        let text = CLEAN.replace(",8,", &format!(",{mark},")) + "-9999,1,1,1,1";
        assert_eq!(read(text.as_bytes(), 0.0).unwrap(), due, "{mark}");
    }
}

#[test]
fn wind_may_be_given_as_u_and_v() {
    for titles in [
        "u (m/s),v (m/s)",
        "U_wind_m_s,V_wind_m_s",
        "eastward wind [m s-1],northward wind [m s**-1]",
        "uwnd/(m/s),vwnd/(m/s)",
    ] {
        let text = format!("HeightM,U (%),{titles}\n10,50,3,-4");
        let wind = read(text.as_bytes(), 0.0).unwrap().wind;
        assert_eq!(wind, [(10.0, DVec3::new(3.0, -4.0, 0.0))], "{titles}");
    }
}

#[test]
fn repeated_levels_are_averaged_and_doubts_are_named() {
    let file = |text: &str| super::read(text.as_bytes(), 0.0).unwrap();
    let twins = file("z (m),T (K),dir,speed (m/s)\n5,280,350,4\n5,281,10,4");
    assert_eq!((twins.sounding.temperature, twins.warnings.len()), (vec![(5.0, 280.5)], 0));
    assert!(twins.sounding.wind[0].1.distance(DVec3::NEG_Y * 3.939) < 1e-3);
    for (text, warning) in [
        ("z (m),T (K)\n5,280\n5,290", "lines 2 and 3 give one height very different values"),
        ("z (m),T (K)\n5,280\n900,270\n7,281\n910,271", "line 4: the heights turn back"),
        (
            "z (m),Lufttemperatur,p (hPa)\n5,10,1000",
            "`Lufttemperatur` is not read, and there is no temperature",
        ),
        (
            "z (m),virtual temp (K),station pressure (hPa)\n5,280,1000",
            "`virtual temp (K)` is not read",
        ),
        ("z (m),T (K),p (hPa)\n5,,1000", "`T (K)` has no values"),
    ] {
        assert!(file(text).warnings.concat().contains(warning), "{:?}", file(text).warnings);
    }
}

#[test]
fn a_name_that_changes_a_column_s_meaning_is_read_or_refused() {
    let height = |title: &str| {
        let file = format!("{title},temperature (K)\n980.665,280\n");
        read(file.as_bytes(), 50.0).map(|sounding| sounding.temperature[0].0)
    };
    for (title, due) in [
        ("z (m**2 s**-2)", 100.0),
        ("Height (m a.g.l.)", 1030.665),
        ("Height above surface (m)", 1030.665),
    ] {
        assert!((height(title).unwrap() - due).abs() < 1e-9, "{title}");
    }
    assert!(height("Altitude (1000 ft)").unwrap_err().to_string().contains("thousands"));
    let towards = read(CLEAN.replace("wind direction", "wind_to_direction").as_bytes(), 0.0);
    assert!(towards.err().unwrap().to_string().contains("where the wind goes"));
}
