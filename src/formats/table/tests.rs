use super::*;
use crate::math::random::Random;

const CLEAN: &str = "time (s),height (m)\n0,-1.5\n2.5,\n3,1e3\n";

/// Of the columns other than notes.
fn summary(text: &str) -> String {
    let columns = read(text.as_bytes()).and_then(|columns| {
        let wanted = columns.iter().filter(|column| column.title != "note");
        wanted.map(|column| Ok(format!("{}{:?}", column.title, column.numbers()?))).collect()
    });
    columns.unwrap_or_else(|error| error.to_string())
}

#[test]
fn what_spreadsheets_and_loggers_do_changes_nothing() {
    for text in [
        CLEAN,
        "time (s),height (m)\rs,m\r0,-1.5\r2.5,\r3,1e3\r",
        "\u{FEFF}\"time (s)\";\"height (m)\"\r\n0;−1,5\r\n;\r\n2,5;n/a\r\n3;1.000\r\n",
        "Flight of 3 May\t\t\n\ntime\theight\tnote\n[s]\t[m]\t\n0\t-1.5\tgusty\n2.5\n3\t1 000\t",
        "# Source\ntime (s), height (m),\n0, \"-1.5\",\n2.5,,\n3, \"1,000\",\n",
        "Pilot,Ann,\ntime (s),height (m),note\n0,-1.5,\"two\nlines\"\n2.5,M,7\n# up\n3,1000,\nEnd of log",
        "# time (s) height (m)\n0 -1.5\n2.5 NaN\n3 1000",
        "```\nsep=;\ntime (s);height (m)\n0;-1.5\n2.5;-\n3;1'000\n```",
    ] {
        assert_eq!(summary(text), "time (s)[0.0, 2.5, 3.0]height (m)[-1.5, NaN, 1000.0]", "{text}");
    }
}

#[test]
fn a_gap_in_the_first_row_is_data() {
    assert_eq!(summary("t,h,note\n0,,launch\n1,2,up"), "t[0.0, 1.0]h[NaN, 2.0]");
}

#[test]
fn three_digits_after_a_mark_are_read_as_the_table_shows() {
    for (text, values) in [
        ("t,h\n1,250\n2,\"1,100\"", "h[250.0, 1100.0]"),
        ("t,h\n1,250\n2,1.100", "h[250.0, 1.1]"),
        ("t,h\n\"1,5\",250\n2,\"1,100\"", "h[250.0, 1.1]"),
        ("t;h\n1;0,250\n2;1,100", "h[0.25, 1.1]"),
        ("t;h\n1;2,250\n2;1,100", "h[2.25, 1.1]"),
        ("t;h\n1.5;250\n2;1,100", "h[250.0, 1100.0]"),
        ("t\th\n1\t2500\n2\t1,100", "h[2500.0, 1.1]"),
    ] {
        assert!(summary(text).ends_with(values), "{text}: {}", summary(text));
    }
}

#[test]
fn what_is_ambiguous_names_its_line_and_cause() {
    for (text, cause) in [
        ("1,2\n3,4", "no row of names"),
        ("t,h\n1,2\n1,5,2,5", "line 3: this row has more cells"),
        ("t,h,note\n1,2,\n2,1,500,", "line 3: this row has more cells"),
        ("t;h\n1;2\n\n\n2;1.000", "line 5: `1.000` under `h` could be 1 or 1000"),
        ("t,h\n1,\"1,234\"", "could be 1.234 or 1234"),
        ("t\th\n1\t20\n2\t1.234", "could be 1.234 or 1234"),
        ("t,h\n1,2\n2,3 m", "line 3: `3 m` under `h`"),
        ("t,h\n1,2\n#DIV/0!,3", "line 3: `#DIV/0!` under `t`"),
        ("t,h,note\n1,2,\"up\n3,4,", "line 2: a quote is not closed"),
    ] {
        assert!(summary(text).contains(cause), "{text}: {}", summary(text));
    }
}

#[test]
fn numbers_in_any_locale_come_back_or_are_refused() {
    let locales = [
        (',', ".", ","),
        ('\t', ".", ","),
        (';', ",", "."),
        ('\t', ",", "."),
        (';', ",", " "),
        (';', ".", "'"),
    ];
    let mut refused = 0;
    for seed in 0..600 {
        let mut random = Random::keyed(&[seed]);
        let (separator, decimal, thousands) = locales[seed as usize % locales.len()];
        let (places, mut text, mut due) =
            (random.bits() as usize % 3, format!("t{separator}h"), Vec::new());
        for time in 0..6 {
            let whole = if time == 0 { 0 } else { random.bits() % 30_000 };
            let fraction = &format!("{:02}", random.bits() % 100)[..places];
            let grouped = match whole {
                ..1000 => whole.to_string(),
                _ => format!("{}{thousands}{:03}", whole / 1000, whole % 1000),
            };
            text +=
                &format!("\n{time}{separator}\"{grouped}{}{fraction}\"", &decimal[..places.min(1)]);
            due.push(format!("{whole}.{fraction}").parse::<f64>().unwrap());
        }
        match read(text.as_bytes()).unwrap()[1].numbers() {
            Ok(values) => assert_eq!(values, due, "{text}"),
            Err(error) => {
                assert!(places == 0 && error.to_string().contains("could be"), "{text}: {error}");
                refused += 1;
            }
        }
    }
    assert!((50..200).contains(&refused), "{refused}");
}

#[test]
fn a_title_gives_its_unit() {
    for title in [
        "air speed (m/s)",
        "air speed [m/s]",
        "air speed, m/s",
        "air speed_m/s",
        "air speed （m/s）",
    ] {
        assert_eq!(split_unit(title), ("air speed", "m/s"));
    }
    assert_eq!(split_unit("centre_x"), ("centre_x", ""));
}

#[test]
fn a_further_row_of_words_never_takes_the_place_of_the_header() {
    assert!(summary("time,height\nmin,ft\nSmp,Avg\n0,1\n2,3\n").starts_with("line 3"));
    assert!(summary("time height\n0 1\n2 3\ntime fuel\n0 9\n").starts_with("line 4"));
    assert!(summary("time,height\nminute,foot\n0,1\n").starts_with("time (minute)"));
}
