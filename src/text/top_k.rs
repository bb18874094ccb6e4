//! Keeps the best few of a stream.

pub struct TopK<T> {
    most: usize,
    kept: Vec<(T, f64)>,
}

impl<T> TopK<T> {
    pub fn new(most: usize) -> Self {
        Self { most, kept: Vec::new() }
    }

    /// Of equal scores, the one offered first stays ahead. A score that is not a number is ignored.
    pub fn offer(&mut self, item: T, score: f64) {
        if score.is_nan()
            || self.kept.len() == self.most && self.kept.last().is_none_or(|worst| score <= worst.1)
        {
            return;
        }
        let place = self.kept.partition_point(|kept| kept.1 >= score);
        self.kept.insert(place, (item, score));
        self.kept.truncate(self.most);
    }

    pub fn into_sorted(self) -> Vec<(T, f64)> {
        self.kept
    }
}
