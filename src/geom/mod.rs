//! Shapes and where they stand.

mod adjacency;
mod box_tree;
mod bundle;
mod cells;
mod deformation;
mod detail;
mod doubled;
mod mesh;
mod mesh_tree;
mod morph;
mod neighbours;
mod orient;
mod polygon;
mod pose;
mod ray;
mod registration;
mod seams;
mod shape;
pub mod survey;
mod swept;
mod tessellate;
#[cfg(test)]
mod tests;
mod tets;
mod thickened;
mod triangle;
pub mod union_find;
mod wall;
mod winding;

pub use box_tree::{BoxTree, slopes};
pub use bundle::{BUNDLE, Bundle};
pub use cells::cell_order;
pub use deformation::{Animation, Clock, Deformation, MeshFrames, Part, joined};
pub use mesh::Mesh;
pub use mesh_tree::{MeshTree, Nearest};
pub use morph::{Encounter, Morph};
pub use neighbours::{Extent, GROUP, Neighbours};
pub use polygon::triangulate;
pub use pose::Pose;
pub use ray::{ShapeHit, Span, box_span};
pub use shape::Shape;
pub use swept::SweptMesh;
pub use tets::{EDGES, Facet, Tets};
pub use thickened::Thickened;
pub use triangle::{nearest_weights, point_at};
pub use wall::Wall;
