//! Forces, and sources from files.
