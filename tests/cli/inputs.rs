//! Test sets, data sets and run files as people save them.
