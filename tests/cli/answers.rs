//! From retrieval to answers.
