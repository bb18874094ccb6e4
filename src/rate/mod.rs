//! `rate`: how good is the ranking, by a judge or by known answers?

pub mod agreement;
pub mod audit;
pub mod caveats;
pub mod compare;
pub mod copies;
pub mod dataset;
#[cfg(test)]
pub mod example;
pub mod explain;
pub mod findings;
mod fixtures;
pub mod judge;
pub mod judging;
pub mod pool;
pub mod rater;
pub mod record;
pub mod scan;
pub mod summary;
pub mod trec;
pub mod view;
