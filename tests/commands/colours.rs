//! Coloured smoke and coloured flame.
