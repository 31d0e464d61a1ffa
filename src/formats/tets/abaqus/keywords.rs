//! What becomes of the keywords and elements that are not read.

use std::collections::BTreeSet;

use super::syntax::Keyword;
use crate::error::Result;
use crate::formats::tets::{not_tetrahedra, refuse};

/// They make or move nodes or elements, so the mesh would be wrong without them.
const GENERATORS: [&str; 10] = [
    "ELCOPY",
    "ELGEN",
    "IMPERFECTION",
    "IMPORT",
    "NCOPY",
    "NFILL",
    "NGEN",
    "NMAP",
    "PARAMETERSHAPEVARIATION",
    "SYMMETRICMODELGENERATION",
];
/// The starts and the ends of those that change no result: names, and requests for output.
const IDLE_STARTS: [&str; 2] = ["END", "FILE"];
const IDLE_ENDS: [&str; 8] =
    ["ASSEMBLY", "FILE", "HEADING", "MONITOR", "OUTPUT", "PRINT", "RESTART", "SURFACE"];
/// The parameters that are read or change nothing, on the keywords that make the mesh.
const PARAMETERS: [&str; 9] =
    ["ELSET", "GENERATE", "INPUT", "INSTANCE", "INTERNAL", "NSET", "SYSTEM", "TYPE", "UNSORTED"];

/// What could change the result in Abaqus, and is left out here.
#[derive(Default)]
pub struct Unread(BTreeSet<String>);

impl Unread {
    pub fn keyword(&mut self, Keyword { name, spelling, .. }: &Keyword) -> Result<()> {
        if GENERATORS.contains(&&**name) {
            let help = "write the deck with every node and element listed, as Abaqus/CAE does";
            return Err(refuse(format!("*{spelling} changes the mesh, and is not read"), help));
        }
        let is_idle = IDLE_STARTS.iter().any(|start| name.starts_with(start))
            || IDLE_ENDS.iter().any(|end| name.ends_with(end));
        if !is_idle {
            self.0.insert(format!("*{spelling:.40}"));
        }
        Ok(())
    }

    pub fn parameters(&mut self, keyword: &Keyword) {
        let others = keyword.parameters.iter().filter(|(name, _)| !PARAMETERS.contains(&&**name));
        self.0.extend(others.map(|(name, _)| format!("{name:.40} on *{}", keyword.spelling)));
    }

    /// The nodes of a tetrahedron of this type, or `None` for an element without a volume.
    pub fn element(&mut self, kind: &str) -> Result<Option<usize>> {
        let kind = kind.to_uppercase();
        let starts_with = |starts: &[&str]| starts.iter().any(|start| kind.starts_with(start));
        if kind.contains("C3D4") {
            return Ok(Some(4));
        } else if kind.contains("C3D10") {
            return Ok(Some(10));
        } else if kind.contains("C3D") || starts_with(&["SC6", "SC8", "CSS", "COH3D"]) {
            return Err(not_tetrahedra(kind));
        }
        // Meshers write these for the faces and edges of a volume.
        if !starts_with(&["CPS", "T3D", "SFM3D"]) {
            self.0.insert(format!("elements of type {kind:.40}"));
        }
        Ok(None)
    }

    pub fn warning(self) -> Option<String> {
        let names: Vec<String> = self.0.into_iter().collect();
        (!names.is_empty()).then(|| {
            format!(
                "only the tetrahedra and the sets are read, and not {}\n  help: give the material, pins and loads in the scene, which has one material for a solid",
                names.join(", ")
            )
        })
    }
}
