//! Tests of values in every format.
