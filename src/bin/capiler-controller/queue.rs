//! Which config is due when. No config is in two passes at once, and changes during a pass bring on another.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;
use std::time::{Duration, Instant};

use capiler::reconcile::Progress;

/// An object of the management cluster.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub kind: &'static str,
    pub namespace: Rc<str>,
    pub name: Rc<str>,
}

impl Key {
    pub fn new(kind: &'static str, namespace: Option<&str>, name: &str) -> Self {
        Self { kind, namespace: namespace.unwrap_or_default().into(), name: name.into() }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    /// Or metadata. It wakes only the configs that are waiting for something.
    Status,
    /// Or the object has come or gone.
    Spec,
}

/// What a pass leaves behind.
pub struct Ending {
    pub progress: Progress,
    pub reason: &'static str,
    pub revisit: Duration,
    /// The config's resource version as the pass last saw it.
    pub version: Option<String>,
}

#[derive(Default)]
struct Entry {
    due: Option<Instant>,
    /// When the latest cause of the next pass was heard of.
    woken: Option<Instant>,
    is_running: bool,
    missed: Option<Change>,
    /// The config's resource version by the watch. Nothing once it is gone.
    version: Option<String>,
    last: Option<Ending>,
    /// How many passes before the last one ended as it did.
    repeats: u32,
    reads: HashSet<Key>,
}

#[derive(Default)]
pub struct Queue {
    entries: HashMap<Key, Entry>,
    schedule: BTreeSet<(Instant, Key)>,
    readers: HashMap<Key, HashSet<Key>>,
}

impl Queue {
    pub fn config_changed(&mut self, config: Key, version: Option<String>, now: Instant) {
        let entry = self.entries.entry(config.clone()).or_default();
        let is_own_write = version.is_some() && entry.last.as_ref().is_some_and(|last| last.version == version);
        entry.version = version;
        if entry.is_running {
            // `finish` compares the versions.
            entry.woken = Some(now);
        } else if entry.version.is_none() {
            self.remove(&config);
        } else if !is_own_write {
            self.wake(&config, now);
        }
    }

    pub fn input_changed(&mut self, input: &Key, change: Change, now: Instant) {
        for config in self.readers.get(input).cloned().into_iter().flatten() {
            let Some(entry) = self.entries.get_mut(&config) else { continue };
            if entry.is_running {
                entry.missed = entry.missed.max(Some(change));
            } else if change == Change::Spec
                || entry.last.as_ref().is_none_or(|last| last.progress != Progress::Settled)
            {
                self.wake(&config, now);
            }
        }
    }

    /// To be called before the read, so that no change after it is missed.
    pub fn note_read(&mut self, config: &Key, input: &Key) {
        if let Some(entry) = self.entries.get_mut(config) {
            entry.reads.insert(input.clone());
            self.readers.entry(input.clone()).or_default().insert(config.clone());
        }
    }

    pub fn next_due(&self) -> Option<Instant> {
        self.schedule.first().map(|(due, _)| *due)
    }

    /// The config that has been due longest, and how recent the pass's reads must be.
    pub fn start(&mut self, now: Instant) -> Option<(Key, Instant)> {
        self.next_due().filter(|&due| due <= now)?;
        let (due, config) = self.schedule.pop_first()?;
        self.forget_reads(&config);
        let entry = self.entries.get_mut(&config)?;
        (entry.due, entry.is_running) = (None, true);
        Some((config, entry.woken.take().unwrap_or(due)))
    }

    /// Tells whether the pass ended for another reason than the one before.
    pub fn finish(&mut self, config: &Key, ending: Ending, now: Instant) -> bool {
        let Some(entry) = self.entries.get_mut(config) else { return true };
        let is_news = entry.last.as_ref().is_none_or(|last| last.reason != ending.reason);
        entry.repeats = if is_news { 0 } else { entry.repeats.saturating_add(1) };
        let least = if ending.progress == Progress::Settled { Change::Spec } else { Change::Status };
        let is_edited = entry.woken.take().is_some() && entry.version != ending.version;
        let is_behind = entry.missed.take() >= Some(least) || is_edited;
        let delay = back_off(ending.progress, entry.repeats).min(ending.revisit);
        (entry.is_running, entry.last) = (false, Some(ending));
        match (entry.version.is_some(), is_behind) {
            (false, _) => self.remove(config),
            (true, true) => self.wake(config, now),
            (true, false) => self.plan(config, now + delay),
        }
        is_news
    }

    pub fn backlog(&self, now: Instant) -> usize {
        self.schedule.iter().take_while(|(due, _)| *due <= now).count()
    }

    /// How each config's last pass ended.
    pub fn endings(&self) -> impl Iterator<Item = &Ending> {
        self.entries.values().filter_map(|entry| entry.last.as_ref())
    }

    fn wake(&mut self, config: &Key, now: Instant) {
        self.entries.entry(config.clone()).or_default().woken = Some(now);
        self.plan(config, now);
    }

    /// A config that is due already keeps its place.
    fn plan(&mut self, config: &Key, due: Instant) {
        let entry = self.entries.entry(config.clone()).or_default();
        if entry.due.is_none_or(|earlier| due < earlier) {
            if let Some(old) = entry.due.replace(due) {
                self.schedule.remove(&(old, config.clone()));
            }
            self.schedule.insert((due, config.clone()));
        }
    }

    fn remove(&mut self, config: &Key) {
        self.forget_reads(config);
        if let Some(due) = self.entries.remove(config).and_then(|entry| entry.due) {
            self.schedule.remove(&(due, config.clone()));
        }
    }

    fn forget_reads(&mut self, config: &Key) {
        for input in self.entries.get_mut(config).into_iter().flat_map(|entry| entry.reads.drain()) {
            if self.readers.get_mut(&input).is_some_and(|readers| readers.remove(config) && readers.is_empty()) {
                self.readers.remove(&input);
            }
        }
    }
}

/// Watches end most waits, so polling for those is slow. What mends a failure is often a Secret, and unwatched.
fn back_off(progress: Progress, repeats: u32) -> Duration {
    let (first, most) = match progress {
        Progress::Settled => return Duration::MAX,
        Progress::Waiting => (5_000, 60_000),
        Progress::Overtaken => (10, 10_000),
        _ => (500, 30_000),
    };
    Duration::from_millis(u64::min(first << repeats.min(16), most))
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: Duration = Duration::from_secs(3600);

    fn ending(progress: Progress, version: &str) -> Ending {
        Ending { progress, reason: progress.name(), revisit: HOUR, version: Some(version.to_owned()) }
    }

    /// A queue whose one config, at version 1, is in a pass that has read its Cluster.
    fn running() -> (Queue, Key, Key, Instant) {
        let (mut queue, now) = (Queue::default(), Instant::now());
        let (config, cluster) = (Key::new("KubeadmConfig", Some("a"), "b"), Key::new("Cluster", Some("a"), "c"));
        queue.config_changed(config.clone(), Some("1".to_owned()), now);
        queue.start(now).unwrap();
        queue.note_read(&config, &cluster);
        (queue, config, cluster, now)
    }

    #[test]
    fn a_change_during_a_pass_brings_on_another_but_not_beside_it() {
        let (mut queue, config, _, now) = running();
        queue.config_changed(config.clone(), Some("2".to_owned()), now);
        assert!(queue.start(now).is_none());
        queue.finish(&config, ending(Progress::Settled, "1"), now);
        assert_eq!(queue.next_due(), Some(now));
    }

    #[test]
    fn the_echo_of_its_own_write_brings_on_none() {
        let (mut queue, config, _, now) = running();
        queue.config_changed(config.clone(), Some("2".to_owned()), now);
        queue.finish(&config, ending(Progress::Settled, "2"), now);
        queue.config_changed(config, Some("2".to_owned()), now);
        assert_eq!(queue.next_due(), Some(now + HOUR));
    }

    #[test]
    fn a_status_wakes_only_a_config_that_waits() {
        for (progress, change, wakes) in [
            (Progress::Settled, Change::Status, false),
            (Progress::Settled, Change::Spec, true),
            (Progress::Waiting, Change::Status, true),
        ] {
            for is_during_pass in [false, true] {
                let (mut queue, config, cluster, now) = running();
                if is_during_pass {
                    queue.input_changed(&cluster, change, now);
                }
                queue.finish(&config, ending(progress, "1"), now);
                if !is_during_pass {
                    queue.input_changed(&cluster, change, now);
                }
                assert_eq!(queue.start(now).is_some(), wakes);
            }
        }
    }

    #[test]
    fn failures_back_off_up_to_a_limit() {
        let (mut queue, config, _, mut now) = running();
        let delays = [(); 9].map(|()| {
            queue.finish(&config, ending(Progress::Failed, "1"), now);
            let delay = queue.next_due().unwrap() - now;
            now += delay;
            queue.start(now).unwrap();
            delay.as_secs()
        });
        assert_eq!(delays, [0, 1, 2, 4, 8, 16, 30, 30, 30]);
    }

    #[test]
    fn nothing_is_left_of_a_deleted_config() {
        let (mut queue, config, _, now) = running();
        queue.config_changed(config.clone(), None, now);
        queue.finish(&config, ending(Progress::Failed, "1"), now);
        assert!(queue.entries.is_empty() && queue.schedule.is_empty() && queue.readers.is_empty());
    }
}
