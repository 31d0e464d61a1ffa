//! `[retime]`: playing a finished cache slower or faster.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Scene;
use super::value::non_negative;
use crate::error::Result;
use crate::math::track::Track;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Retime {
    /// Frames of the cache per frame of film.
    #[serde(deserialize_with = "non_negative")]
    pub speed: Track<f64>,
}

impl Scene {
    pub(super) fn retimed(self) -> Result<Self> {
        Ok(self)
    }
}
