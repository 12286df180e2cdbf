//! Usage: words SECONDS. Counts and sorts words, on the main thread and one more.
use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

fn count_words(seed: u64) -> usize {
    let mut counts: HashMap<String, u64> = HashMap::new();
    for n in 0..20_000 {
        let word = format!("word{}", (n * 7919 + seed) % 5003);
        *counts.entry(word).or_default() += 1;
    }
    let ordered: BTreeMap<_, _> = counts.into_iter().collect();
    let mut words: Vec<_> = ordered.keys().map(|word| word.to_uppercase()).collect();
    words.sort_by_key(|word| word.chars().rev().collect::<String>());
    words.len()
}

fn work_for(seconds: f64) -> usize {
    let end = Instant::now() + Duration::from_secs_f64(seconds);
    (0..)
        .take_while(|_| Instant::now() < end)
        .map(count_words)
        .sum()
}

fn main() {
    let seconds: f64 = std::env::args().nth(1).unwrap().parse().unwrap();
    let first = work_for(seconds / 2.0);
    let second = std::thread::spawn(move || work_for(seconds / 2.0));
    println!("{}", first + second.join().unwrap());
}
