use std::path::Path;

use glam::DVec3;

use super::read;
use crate::error::{Error, Result};
use crate::geom::Tets;
use crate::math::random::Random;

const NODES: &str = "1, 0, 0, 0\n2, 1, 0, 0\n3, 0, 1, 0\n4, 0, 0, 1\n";
const ELEMENT: &str = "*Element, type=C3D4, elset=Body\n1, 1, 2, 3, 4\n";

fn with_files(deck: &str, files: &[(&str, &str)]) -> Result<(Tets, Option<String>)> {
    let open = |path: &Path| {
        let found = files.iter().find(|file| Path::new("job").join(file.0) == path);
        found
            .map(|file| file.1.into())
            .ok_or_else(|| Error::input("no such file").at(path.display()))
    };
    read(Path::new("job/deck.inp"), deck.as_bytes(), &open)
}

fn clean(deck: &str) -> Tets {
    let (tets, warning) = with_files(deck, &[]).unwrap();
    assert_eq!(warning, None);
    tets
}

fn flat(more: &str) -> String {
    format!("*Node\n{NODES}{ELEMENT}{more}")
}

#[track_caller]
fn assert_at(found: DVec3, due: [f64; 3]) {
    assert!(found.distance(due.into()) < 1e-12, "{found} is not {due:?}");
}

#[test]
fn sets_belong_to_their_scope() {
    let tets = clean(&format!(
        "*Part, name=\"A part\"\n{}*Nset, nset=Tip\n4\n*Nset, nset=Base, generate\n1, 3\n*End Part
*Part, name=Unused\n*Node\n1, 9, 9, 9\n*End Part\n*Assembly, name=All
*Instance, name=One, part=\"A PART\"\n*End Instance\n*Instance, name=\"No. 2\", part=\"a part\"\n5., 0., 0.\n*End Instance
*Node, nset=RP\n1, 7, 7, 7\n*Nset, nset=TIP, instance=one\n2,\n*Nset, nset=tip, instance=\"No. 2\"\nTip
*Nset, nset=\"Mixed, sets\"\nOne.Base, \"No. 2\".1\n*Elset, elset=Second, instance=\"No. 2\", generate\n1, 1, 1
*Nset, nset=Of elements, elset=One.Body\n*End Assembly",
        flat("")
    ));
    assert_eq!((tets.len(), tets.nodes.len()), (2, 8));
    for (name, nodes) in [
        ("TIP", &[1, 7][..]),
        ("One.Tip", &[3]),
        ("No. 2.Base", &[4, 5, 6]),
        ("Mixed, sets", &[0, 1, 2, 4]),
        ("Second", &[4, 5, 6, 7]),
        ("Of elements", &[0, 1, 2, 3]),
        ("RP", &[]),
    ] {
        assert_eq!(tets.groups[name], nodes, "{name}");
    }
    assert!(!tets.groups.contains_key("Base"), "two instances have it");
}

#[test]
fn a_part_keeps_its_sets_names_with_one_instance_or_none() {
    let part = format!("*Part, name=P\n{}*Nset, nset=Tip\n4\n*End Part\n", flat(""));
    let own_mesh = format!(
        "*Part, name=P\n*End Part\n*Instance, name=I, part=P\n{}*Nset, nset=Tip\n4\n*End Instance",
        flat("")
    );
    for deck in [part.clone(), part + "*Instance, name=I, part=P\n*End Instance", own_mesh] {
        let tets = clean(&deck);
        assert_eq!((&tets.groups["Tip"][..], tets.groups["Body"].len()), (&[3][..], 4));
    }
}

#[test]
fn a_set_may_come_first_and_hold_faces_or_a_vast_range() {
    let tets = clean(&format!(
        "*NSET, NSET=Odd,\n GENERATE\n1, 4000000000, 2\n{}*ELEMENT, TYPE=CPS3, ELSET=Floor\n2, 1, 2, 3
*NSET, NSET=Even,\n2, 4\n*ELSET, ELSET=Both\nfloor, BODY",
        flat("")
    ));
    assert_eq!(
        ["Odd", "Even", "Floor"].map(|name| &tets.groups[name][..]),
        [&[0, 2][..], &[1, 3], &[0, 1, 2]]
    );
    assert_eq!(tets.groups["Both"].len(), 4);
}

/// Rodrigues's formula is the check.
#[test]
fn an_instance_is_moved_and_then_turned() {
    for seed in 0..20 {
        let mut random = Random::keyed(&[seed]);
        let mut vector = || DVec3::from([(); 3].map(|()| f64::from(random.unit()) * 6.0 - 3.0));
        let [shift, from, to] = [vector(), vector(), vector()];
        let degrees = 60.0 * vector().x;
        let lines = format!("{shift}\n{from}, {to}, {degrees}").replace(['[', ']'], "");
        let tets = clean(&format!(
            "*Part, name=P\n{}*End Part\n*Instance, name=I, part=P\n{lines}\n*End Instance",
            flat("")
        ));
        let (axis, arm) = ((to - from).normalize(), DVec3::X + shift - from);
        let (sine, cosine) = libm::sincos(degrees.to_radians());
        let turned = arm * cosine + axis.cross(arm) * sine + axis * axis.dot(arm) * (1.0 - cosine);
        assert_at(tets.nodes[1], (from + turned).into());
    }
}

#[test]
fn nodes_follow_their_coordinate_system() {
    for (lines, due) in [
        ("*System\n1, 2, 3\n*Node\n4, 1, 1, 1", [2.0, 3.0, 4.0]),
        ("*System\n1, 2, 3\n*System\n*Node\n4, 1, 1, 1", [1.0, 1.0, 1.0]),
        ("*System\n0, 0, 1, 0, 5, 9\n*Node\n4, 2, 1, 1", [-1.0, 2.0, 2.0]),
        ("*System\n0, 0, 0, 0, 0, 2\n7, 0, 1\n*Node\n4, 1, 2, 3", [2.0, 3.0, 1.0]),
        ("*Node, system=c\n4, 2, 90, 1", [0.0, 2.0, 1.0]),
        ("*System\n0, 0, 1\n*Node, System=S\n4, 2, 180, 30", [-(3f64.sqrt()), 0.0, 2.0]),
    ] {
        let deck = format!("*Node\n{}{lines}\n{ELEMENT}", &NODES[..NODES.find("4,").unwrap()]);
        assert_at(clean(&deck).nodes[3], due);
    }
}

#[test]
fn included_files_stand_in_their_place() {
    let files = [
        ("mesh/all.inc", "*Node, input=mesh\\nodes.txt\n*include,input=\"the element.inc\""),
        ("mesh/nodes.txt", NODES),
        ("mesh/the element.inc", ELEMENT),
        ("loop.inc", "**\n*INCLUDE, INPUT=loop.inc"),
        ("bad.inc", "*Node\n\n1, x"),
    ];
    let data_only = format!("*Node\n*INCLUDE, INPUT=mesh/nodes.txt\n{ELEMENT}");
    for deck in ["*INCLUDE,\nINPUT=mesh/all.inc", &data_only] {
        assert_eq!(with_files(deck, &files).unwrap(), (clean(&flat("")), None));
    }
    for (file, message) in [
        ("loop", "line 8: loop.inc: line 2: loop.inc is included from within itself"),
        ("bad", "line 8: bad.inc: line 3: expected a coordinate"),
        ("gone", "gone.inc: no such file"),
    ] {
        let error = with_files(&flat(&format!("*Include, input={file}.inc")), &files).unwrap_err();
        assert!(error.to_string().contains(message), "{error}");
    }
}

#[test]
fn what_is_not_read_is_named() {
    let more = "*Element, type=S3\n2, 1, 2, 3\n*Solid Section, elset=Body\n*Tie\n*Step\n*Include, input=gone\n*Node Print\n*End Step";
    let warning = with_files(&flat(more), &[]).unwrap().1.unwrap();
    assert!(
        warning.contains("not *SOLID SECTION, *STEP, *TIE, elements of type S3\n"),
        "{warning}"
    );
    for (more, message) in [
        ("*NGEN\n1, 4", "line 8: *NGEN changes the mesh"),
        ("*Element, type=SC8R", "volume elements of type SC8R"),
        ("*Nset, nset=A\nB", "line 9: there is no set `B`"),
        ("*Nset, nset=A, instance=I\n1", "there is no instance `I`"),
        ("*Instance, name=I, part=P", "there is no part `P`"),
        (
            "*Part, name=P\n*Element, type=C3D4\n3, 1, 2, 3, 4",
            "element P.3 has node P.1, which is missing",
        ),
    ] {
        let error = with_files(&flat(more), &[]).unwrap_err();
        assert!(error.is_bad_input() && error.to_string().contains(message), "{error}");
    }
}

#[test]
fn meshio_s_sets_are_read() {
    let sets = "*ELSET, ELSET=Bar\n1.0\n*ELSET, ELSET=gmsh:bounding_entities\n1,-2,3\n";
    assert_eq!(clean(&flat(sets)).groups["Bar"].len(), 4);
}
