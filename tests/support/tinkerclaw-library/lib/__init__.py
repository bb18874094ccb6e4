"""A stand-in for TinkerClaw's memory library: the same interface, with no model."""
