//! Pictures from volumes, surfaces and lights. Knows no solver.
