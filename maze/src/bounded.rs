//! Lists that forget their oldest items, so that a long run takes no more memory than a short one.

use std::collections::VecDeque;

pub fn keep_latest<T>(items: &mut Vec<T>, count: usize) {
    items.drain(..items.len().saturating_sub(count));
}

pub fn push_bounded<T>(queue: &mut VecDeque<T>, item: T, limit: usize) {
    if queue.len() >= limit {
        queue.pop_front();
    }
    queue.push_back(item);
}
