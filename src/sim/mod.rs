//! The solvers, and the world that steps them.
