//! Tetrahedra with values at their nodes, as VTK's XML unstructured grid.

use std::io::{self, Write};

use crate::error::{Error, Result};
use crate::geom::Tets;

/// A name that needs no escaping in XML, and the same count of numbers for each node.
pub type Column<'a> = (&'a str, Vec<f64>);

/// The arrays are base64, each behind its length in bytes.
pub fn write(out: &mut impl Write, tets: &Tets, columns: &[Column]) -> Result<()> {
    write_grid(out, tets, columns).map_err(Error::unwritable)
}

fn write_grid(out: &mut impl Write, tets: &Tets, columns: &[Column]) -> io::Result<()> {
    let (nodes, cells) = (tets.nodes.len(), tets.len());
    writeln!(out, r#"<?xml version="1.0"?>"#)?;
    writeln!(
        out,
        r#"<VTKFile type="UnstructuredGrid" version="1.0" byte_order="LittleEndian" header_type="UInt64">"#
    )?;
    writeln!(out, "<UnstructuredGrid>")?;
    writeln!(out, r#"<Piece NumberOfPoints="{nodes}" NumberOfCells="{cells}">"#)?;
    writeln!(out, "<Points>")?;
    let coordinates = tets.nodes.iter().flat_map(|node| node.to_array());
    array(out, ["Points", "Float64"], 3, coordinates.map(f64::to_le_bytes))?;
    writeln!(out, "</Points>\n<Cells>")?;
    array(out, ["connectivity", "Int32"], 1, tets.members.iter().map(|node| node.to_le_bytes()))?;
    let ends = (1..=cells).map(|cell| ((cell * tets.width) as u32).to_le_bytes());
    array(out, ["offsets", "Int32"], 1, ends)?;
    let kind = if tets.width == 4 { 10 } else { 24 };
    array(out, ["types", "UInt8"], 1, std::iter::repeat_n([kind], cells))?;
    writeln!(out, "</Cells>\n<PointData>")?;
    for (name, values) in columns {
        let bytes = values.iter().map(|value| value.to_le_bytes());
        array(out, [name, "Float64"], values.len() / nodes, bytes)?;
    }
    writeln!(out, "</PointData>\n</Piece>\n</UnstructuredGrid>\n</VTKFile>")
}

fn array<const N: usize>(
    out: &mut impl Write,
    [name, kind]: [&str; 2],
    components: usize,
    values: impl Iterator<Item = [u8; N]>,
) -> io::Result<()> {
    use base64::prelude::{BASE64_STANDARD, Engine};
    let bytes = values.collect::<Vec<_>>().into_flattened();
    let text = BASE64_STANDARD.encode([&(bytes.len() as u64).to_le_bytes()[..], &bytes].concat());
    write!(out, r#"<DataArray type="{kind}" Name="{name}" format="binary""#)?;
    if components > 1 {
        write!(out, r#" NumberOfComponents="{components}""#)?;
    }
    writeln!(out, ">{text}</DataArray>")
}
