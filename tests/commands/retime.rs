//! Pre-roll and retiming.
