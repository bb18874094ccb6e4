//! Chat servers as they really behave.
