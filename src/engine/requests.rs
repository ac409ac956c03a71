//! What other commands ask of a running search, through files in the durable folder.

use maze_core::search::Input;

use crate::folders::Folders;
use crate::lock;

pub fn take(folders: &Folders) -> Vec<Input> {
    lock::is_stop_requested(folders).then_some(Input::StopRequested).into_iter().collect()
}
