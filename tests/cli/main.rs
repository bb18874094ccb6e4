//! Drives the real binary. One test program, so that it is linked once.
//!
//! The ignored tests need real services or reference data; `.ci/run` provides them.
#![cfg(unix)]

mod action;
mod collect;
mod compare;
mod contract;
mod datasets;
mod faults;
mod gitea;
mod judges;
mod loom;
mod memrok;
mod openclaw;
mod pages;
mod probes;
mod rate;
mod reference;
mod runner;
mod snapshots;
mod submit;
mod support;
mod tinkerclaw;
mod validate;
