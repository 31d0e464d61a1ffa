//! Takes the particles' bumps out of a closed mesh, lays it against the walls, and gives it the
//! liquid's volume. Lengths are in spacings unless they say otherwise.

use std::iter::Sum;
use std::ops::{Add, Mul, Sub};

use glam::{DVec3, Vec3};
use rayon::prelude::*;

use crate::geom::{Mesh, Wall};
use crate::par;

/// Passes of Laplacian smoothing, which together reach about 1.2 spacings. Each vertex's step is
/// weighed by the liquid's thickness (Löschner and others 2023), since it would collapse a drop.
const PASSES: usize = 24;
/// And of the normals.
const NORMAL_PASSES: usize = 10;
/// The weight that is left to a drop or a film.
const THIN_WEIGHT: f32 = 0.12;
/// How far smoothing may move a vertex in or out, on a film and on a body.
const LEEWAY: [f32; 2] = [0.12, 0.4];
/// Passes over which a drop's or a film's loss to smoothing is averaged, to be given back.
const RESTORING_PASSES: usize = 6;
/// Flat triangles on a linearly interpolated field cut into a curved surface, by about this share
/// of the depth of a vertex's neighbours under it.
const CHORD_LOSS: f32 = 0.55;
/// The widest gap to a wall that is closed, likewise.
const WETTING: [f64; 2] = [0.4, 1.1];
/// The surface ends this far inside a wall. A film of air would reflect like a mirror.
const OVERLAP: f64 = 0.02;
/// A point this far under the surface is on the particles' side of any wall.
const PROBE_DEPTH: f64 = 0.45;
/// How far the correction of the volume may move it, inwards and outwards.
const CORRECTION: [f64; 2] = [-0.25, 0.4];

pub struct Liquid<'a> {
    /// In metres, and m³.
    pub spacing: f32,
    pub volume: f64,
    pub walls: &'a [Wall],
    /// At each vertex, from 0 for a drop or a film to 1 for a body.
    pub thickness: &'a [f32],
}

/// For each vertex, the far edges of its triangles. Their first ends are its neighbours.
struct Fans {
    starts: Vec<u32>,
    edges: Vec<[u32; 2]>,
}

/// A number or a vector at each vertex.
trait Value:
    Copy + Send + Sync + Sum + Add<Output = Self> + Sub<Output = Self> + Mul<f32, Output = Self>
{
}

impl Value for f32 {}
impl Value for Vec3 {}

impl Liquid<'_> {
    /// Also gives it normals.
    pub fn relax(&self, mesh: &mut Mesh, velocity: &mut [Vec3]) {
        let (fans, positions) = (Fans::new(mesh), &mut mesh.positions);
        let (rough, normals) = (positions.clone(), fans.normals(positions));
        let weight =
            |vertex: usize| mix(THIN_WEIGHT, 1.0, self.thickness[vertex] * self.thickness[vertex]);
        fans.diffuse(positions, PASSES, weight, |vertex, moved| {
            let leeway = self.spacing * mix(LEEWAY[0], LEEWAY[1], self.thickness[vertex]);
            let rise = (moved - rough[vertex]).dot(normals[vertex]);
            moved - normals[vertex] * (rise - rise.clamp(-leeway, leeway))
        });
        let mut loss = par::map(rough.len(), |vertex| {
            (rough[vertex] - positions[vertex] - fans.pull(&rough, vertex) * CHORD_LOSS)
                .dot(normals[vertex])
        });
        fans.diffuse(&mut loss, RESTORING_PASSES, |_| 1.0, |_, loss| loss);
        let normals = fans.normals(positions);
        (&mut *positions, &normals, loss, self.thickness).into_par_iter().for_each(
            |(position, normal, loss, thickness)| {
                *position += normal * loss * (1.0 - thickness * thickness)
            },
        );
        let vertices = (&mut *positions, velocity, &normals, self.thickness).into_par_iter();
        let freedom: Vec<f32> = vertices
            .map(|(position, velocity, &normal, &thickness)| {
                self.wet(position, velocity, normal.as_dvec3(), thickness)
            })
            .collect();
        self.correct_volume(&fans, positions, &normals, &freedom);
        mesh.normals = fans.normals(positions);
        fans.diffuse(&mut mesh.normals, NORMAL_PASSES, weight, |_, mean| {
            mean.normalize_or(Vec3::Z)
        });
    }

    /// Moves a vertex that faces a wall onto it. Returns how free it still is, from 0 to 1.
    fn wet(&self, position: &mut Vec3, velocity: &mut Vec3, normal: DVec3, thickness: f32) -> f32 {
        let (spacing, mut at, mut freedom) = (f64::from(self.spacing), position.as_dvec3(), 1.0);
        let widest = spacing * (WETTING[0] + (WETTING[1] - WETTING[0]) * f64::from(thickness));
        let probe = at - normal * (PROBE_DEPTH * spacing);
        for wall in self.walls {
            let reach = widest + PROBE_DEPTH * spacing;
            let Some((inward, offset)) = wall.plane_near(probe, reach) else { continue };
            let gap = inward.dot(at) - offset + OVERLAP * spacing;
            let share =
                smoothstep(0.1, 0.5, -normal.dot(inward)) * smoothstep(1.0, 0.7, gap / widest);
            let is_plane = matches!(wall, Wall::Plane { .. });
            at -= inward * gap * if is_plane && gap < 0.0 { 1.0 } else { share };
            freedom *= 1.0 - share;
            if is_plane {
                *velocity -= (inward * (inward.dot(velocity.as_dvec3()) * share)).as_vec3();
            }
        }
        *position = at.as_vec3();
        freedom as f32
    }

    /// Films come out too thick and smoothing shrinks bodies, so an excess is taken mostly from the
    /// first and a lack is made up mostly on the second. It takes two steps of Newton's method.
    fn correct_volume(&self, fans: &Fans, positions: &mut [Vec3], normals: &[Vec3], free: &[f32]) {
        let (start, mut offset) = (positions.to_vec(), 0.0);
        let centre = start.first().copied().unwrap_or_default().as_dvec3();
        let mut is_lacking = None;
        for _ in 0..2 {
            let gradients = par::map(start.len(), |vertex| fans.gradient(positions, vertex));
            let cones = positions.par_iter().zip(&gradients);
            let cones =
                cones.map(|(at, gradient)| (at.as_dvec3() - centre).dot(gradient.as_dvec3()));
            let lack = self.volume - par::sum(cones) / 3.0;
            let is_lacking = *is_lacking.get_or_insert(lack > 0.0);
            let direction = |vertex: usize| {
                let [thin, thick] = if is_lacking { [0.3, 1.0] } else { [1.0, 0.3] };
                let share = free[vertex] * mix(thin, thick, self.thickness[vertex]);
                normals[vertex] * (self.spacing * share)
            };
            let rates = gradients.par_iter().enumerate();
            let rate = par::sum(rates.map(|(at, gradient)| gradient.dot(direction(at)).into()));
            offset =
                (offset + lack / rate.max(f64::MIN_POSITIVE)).clamp(CORRECTION[0], CORRECTION[1]);
            positions.par_iter_mut().enumerate().for_each(|(vertex, position)| {
                *position = start[vertex] + direction(vertex) * offset as f32;
            });
        }
    }
}

impl Fans {
    fn new(mesh: &Mesh) -> Self {
        let mut starts = vec![0; mesh.positions.len() + 1];
        mesh.triangles.as_flattened().iter().for_each(|&vertex| starts[vertex as usize] += 1);
        (1..starts.len()).for_each(|vertex| starts[vertex] += starts[vertex - 1]);
        let mut edges = vec![[0; 2]; 3 * mesh.triangles.len()];
        for &[a, b, c] in &mesh.triangles {
            for (vertex, edge) in [(a, [b, c]), (b, [c, a]), (c, [a, b])] {
                starts[vertex as usize] -= 1;
                edges[starts[vertex as usize] as usize] = edge;
            }
        }
        Self { starts, edges }
    }

    #[inline]
    fn of(&self, vertex: usize) -> &[[u32; 2]] {
        &self.edges[self.starts[vertex] as usize..self.starts[vertex + 1] as usize]
    }

    /// From a vertex's value to the mean of its neighbours'.
    #[inline]
    fn pull<T: Value>(&self, values: &[T], vertex: usize) -> T {
        let fan = self.of(vertex);
        let pulls = fan.iter().map(|edge| values[edge[0] as usize] - values[vertex]);
        pulls.sum::<T>() * (1.0 / fan.len() as f32)
    }

    /// Moves each value by its `weight` of that pull, and then by `constrain`.
    fn diffuse<T: Value>(
        &self,
        values: &mut Vec<T>,
        passes: usize,
        weight: impl Fn(usize) -> f32 + Sync,
        constrain: impl Fn(usize, T) -> T + Sync,
    ) {
        let mut next = values.clone();
        for _ in 0..passes {
            next.par_iter_mut().with_min_len(1024).enumerate().for_each(|(vertex, next)| {
                // A whole step would leave the finest ripple undamped.
                let step = self.pull(values, vertex) * (0.9 * weight(vertex));
                *next = constrain(vertex, values[vertex] + step);
            });
            std::mem::swap(values, &mut next);
        }
    }

    /// Of the mesh's volume, by a vertex's position: its normal times its share of the area.
    #[inline]
    fn gradient(&self, positions: &[Vec3], vertex: usize) -> Vec3 {
        let arm = |end: u32| positions[end as usize] - positions[vertex];
        self.of(vertex).iter().map(|&[b, c]| arm(b).cross(arm(c))).sum::<Vec3>() / 6.0
    }

    fn normals(&self, positions: &[Vec3]) -> Vec<Vec3> {
        par::map(positions.len(), |vertex| {
            self.gradient(positions, vertex).as_dvec3().normalize_or(DVec3::Z).as_vec3()
        })
    }
}

#[inline]
fn mix(from: f32, to: f32, along: f32) -> f32 {
    from + (to - from) * along
}

#[inline]
fn smoothstep(from: f64, to: f64, at: f64) -> f64 {
    let along = ((at - from) / (to - from)).clamp(0.0, 1.0);
    along * along * (3.0 - 2.0 * along)
}
