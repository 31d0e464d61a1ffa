//! Forces on gas, powder and liquid, against mechanics.
