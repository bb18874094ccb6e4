//! The real Mem0 library, and a mock of its server.
