//! Wavefront OBJ: polygons, normals, texture coordinates and vertex colours. Groups are joined,
//! and materials are left to the scene.

use std::collections::HashMap;
use std::str::SplitAsciiWhitespace;

use glam::{Vec2, Vec3};

use super::{CUT, at_line, lines, number};
use crate::geom::{Mesh, triangulate};
use crate::math::srgb;

type Result<T> = std::result::Result<T, String>;

/// The numbers of a position, a texture coordinate and a normal.
type Corner = (usize, Option<usize>, Option<usize>);

#[derive(Default)]
struct Reader {
    positions: Vec<Vec3>,
    colours: Vec<Vec3>,
    uvs: Vec<Vec2>,
    normals: Vec<Vec3>,
    /// The mesh's vertex for each position's first corner, and then for other corners.
    first: Vec<Option<(Corner, u32)>>,
    others: HashMap<Corner, u32>,
    polygon: Vec<u32>,
    mesh: Mesh,
}

pub fn read(bytes: &[u8]) -> crate::error::Result<Mesh> {
    let (text, mut reader, mut continued) =
        (String::from_utf8_lossy(bytes), Reader::default(), String::new());
    for (number, line) in lines(&text) {
        let line = line.split('#').next().unwrap_or_default();
        if let Some(start) = line
            .strip_suffix('\\')
            .filter(|_| line.starts_with(['v', 'f']) || !continued.is_empty())
        {
            continued.extend([start, " "]);
        } else if continued.is_empty() {
            reader.statement(line).map_err(at_line(number))?;
        } else {
            reader.statement(&(std::mem::take(&mut continued) + line)).map_err(at_line(number))?;
        }
    }
    let Reader { mut mesh, colours, positions, uvs, normals, .. } = reader;
    if colours.len() < positions.len() {
        mesh.colours = Vec::new();
    }
    if uvs.is_empty() {
        mesh.uvs = Vec::new();
    }
    if normals.is_empty() {
        mesh.normals = Vec::new();
    }
    Ok(mesh)
}

impl Reader {
    fn statement(&mut self, line: &str) -> Result<()> {
        let mut words = line.split_ascii_whitespace();
        match words.next() {
            Some("v") => {
                let ([x, y, z, colour @ ..], count) = numbers(words, 3)?;
                self.positions.push(Vec3::new(x, y, z));
                self.first.push(None);
                if count == 6 {
                    self.colours
                        .push(colour.map(|level| srgb::decode(level.clamp(0.0, 1.0))).into());
                }
            }
            Some("vt") => self.uvs.push(Vec2::from_slice(&numbers(words, 1)?.0)),
            Some("vn") => {
                self.normals.push(Vec3::from_slice(&numbers(words, 3)?.0).normalize_or_zero())
            }
            Some("f") => {
                self.polygon.clear();
                for word in words {
                    let vertex = self.vertex(word)?;
                    self.polygon.push(vertex);
                }
                if self.polygon.len() < 3 {
                    return Err(format!("a face needs three corners\n  {CUT}"));
                }
                triangulate(&self.polygon, &self.mesh.positions, &mut self.mesh.triangles);
            }
            _ => {}
        }
        Ok(())
    }

    /// The mesh's vertex for a corner written as `1`, `1/2`, `1//3` or `1/2/3`.
    fn vertex(&mut self, word: &str) -> Result<u32> {
        let mut parts = word.split('/');
        let position = index(parts.next().unwrap_or_default(), self.positions.len(), "vertex")?;
        let mut optional = |count, kind| {
            parts
                .next()
                .filter(|part| !part.is_empty())
                .map(|part| index(part, count, kind))
                .transpose()
        };
        let corner @ (_, uv, normal) = (
            position,
            optional(self.uvs.len(), "texture coordinate")?,
            optional(self.normals.len(), "normal")?,
        );
        let new = self.mesh.positions.len() as u32;
        let vertex = match *self.first[position].get_or_insert((corner, new)) {
            (first, vertex) if first == corner => vertex,
            _ => *self.others.entry(corner).or_insert(new),
        };
        if vertex == new {
            self.mesh.positions.push(self.positions[position]);
            self.mesh.colours.extend(self.colours.get(position));
            self.mesh.uvs.push(uv.map_or(Vec2::ZERO, |uv| self.uvs[uv]));
            self.mesh.normals.push(normal.map_or(Vec3::ZERO, |normal| self.normals[normal]));
        }
        Ok(vertex)
    }
}

/// Up to six numbers, and how many there were.
fn numbers(words: SplitAsciiWhitespace, fewest: usize) -> Result<([f32; 6], usize)> {
    let (mut numbers, mut count) = ([0.0; 6], 0);
    for (slot, word) in numbers.iter_mut().zip(words) {
        (*slot, count) = (number(word)?, count + 1);
    }
    if count < fewest {
        return Err(format!("{fewest} numbers are needed, and there are {count}\n  {CUT}"));
    }
    Ok((numbers, count))
}

/// Counts from 1, or back from the latest when negative.
fn index(word: &str, count: usize, kind: &str) -> Result<usize> {
    let Ok(written) = word.parse::<i64>() else {
        return Err(format!("a face has a corner that is not a whole number\n  {CUT}"));
    };
    let index = if written < 0 { written + count as i64 } else { written - 1 };
    usize::try_from(index).ok().filter(|&index| index < count).ok_or_else(|| {
        format!(
            "a face uses {kind} {written}, and there are {count} so far\n  help: they count from 1; export the mesh again"
        )
    })
}
