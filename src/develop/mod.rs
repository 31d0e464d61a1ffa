//! From linear light to a display image.
