//! How light meets matter.
