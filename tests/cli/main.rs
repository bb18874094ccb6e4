//! Drives the real binary. One test program, so that it is linked once.
//!
//! The ignored tests need real services or reference data; `.ci/run` provides them.
#![cfg(unix)]

mod action;
mod aggregate;
mod answers;
mod apply;
mod causes;
mod chat;
mod check;
mod collect;
mod compare;
mod contract;
mod conversations;
mod datasets;
mod demo;
mod drill;
mod engram;
mod faults;
mod files;
mod gitea;
mod inputs;
mod installs;
mod judges;
mod layout;
mod loom;
mod mem0;
mod memrok;
mod openclaw;
mod packages;
mod pages;
mod plugin;
mod probes;
mod rate;
mod reference;
mod remedies;
mod runner;
mod setup;
mod snapshots;
mod spelling;
mod stored;
mod submit;
mod support;
mod tinkerclaw;
mod validate;
mod versions;
mod watch;
