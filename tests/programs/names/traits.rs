// Spends its time in a trait's method for an array type, whose name has a semicolon.
use std::collections::{BTreeMap, HashMap};
use std::time::Instant;

trait Churn {
    fn churn(&mut self);
}

impl Churn for [u8; 2] {
    #[inline(never)]
    fn churn(&mut self) {
        for _ in 0..100_000 {
            let old = unsafe { std::ptr::read_volatile(&self[0]) };
            unsafe { std::ptr::write_volatile(&mut self[1], old.wrapping_add(1)) };
        }
    }
}

struct Holder<T>(T);

impl<T: Churn> Holder<T> {
    #[inline(never)]
    fn run(&mut self) -> Instant {
        self.0.churn();
        Instant::now()
    }
}

fn main() {
    let mut calls: HashMap<String, Box<dyn Fn(u8) -> u8>> = HashMap::new();
    let mut pointers: BTreeMap<u8, fn(u8) -> u8> = BTreeMap::new();
    calls.insert("next".to_string(), Box::new(|x| x + 1));
    pointers.insert(0, |x| x * 2);

    let mut holder = Holder([calls["next"](1), pointers[&0](2)]);
    let start = Instant::now();
    while (holder.run() - start).as_millis() < 400 {}
}
