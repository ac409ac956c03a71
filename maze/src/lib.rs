//! The knowledge base of maze.

pub mod tune;
