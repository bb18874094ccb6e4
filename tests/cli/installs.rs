//! Finding and starting the OpenClaw that people have.
