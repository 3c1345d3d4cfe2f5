//! Writes forward and reverse derivatives.
