//! The knowledge base of maze. It starts no process, uses no network and prints nothing.
