//! TinkerClaw's ENGRAM store.
