const MILLISECONDS: u64 = 40;

pub fn work() {
    std::thread::sleep(std::time::Duration::from_millis(MILLISECONDS));
}
