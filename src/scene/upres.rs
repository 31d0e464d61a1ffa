//! `[upres]`: finer grids beside the simulation's.

use schemars::JsonSchema;
use serde::Deserialize;

use super::value::{Whole, range};
use crate::math::track::Track;

range!(strength, "a factor from 0 to 10", |factor| (0.0..=10.0).contains(&factor));

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Upres {
    /// Fine voxels along each of the simulation's. Unit: factor.
    pub factor: Whole<2, 4>,
    /// Multiplies the speed of the added eddies, which follows the flow's own turbulence. Unit:
    /// factor.
    #[serde(deserialize_with = "strength")]
    pub strength: Track<f64>,
}

impl Default for Upres {
    fn default() -> Self {
        Self { factor: Whole(2), strength: 1.0.into() }
    }
}
