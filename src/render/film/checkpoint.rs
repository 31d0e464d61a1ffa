//! The film checkpoint: the finished work of a slow frame, so that it goes on after a kill.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

/// Numbered records in numbered logs, which outlive the process.
pub trait CheckpointStore: Sync {
    /// Visits a log's records in the order of their writing.
    fn read(&self, log: u32, each: &mut dyn FnMut(u32, &[u8]));
    fn append(&self, log: u32, number: u32, bytes: &[u8]);
    /// In place of all the log's records.
    fn replace(&self, log: u32, number: u32, bytes: &[u8]);
    /// Work is worth saving if it made its bytes more slowly than this.
    fn bytes_per_second(&self) -> f64;
}

/// One log of the store, if there is one.
#[derive(Clone, Copy)]
pub struct Checkpoint<'a> {
    pub store: Option<&'a dyn CheckpointStore>,
    pub log: u32,
}

impl Checkpoint<'_> {
    /// The latest record of each number.
    pub fn read<T: DeserializeOwned>(&self) -> BTreeMap<u32, T> {
        let mut records = BTreeMap::new();
        if let Some(store) = self.store {
            store.read(self.log, &mut |number, bytes| {
                records.extend(postcard::from_bytes(bytes).ok().map(|record| (number, record)));
            });
        }
        records
    }

    /// Saves a record that took this much `work`, if that is worth it. Returns whether it was.
    pub fn append(&self, number: u32, record: &impl Serialize, work: Duration) -> bool {
        let worthwhile = self.worthwhile(record, work);
        worthwhile.map(|(store, bytes)| store.append(self.log, number, &bytes)).is_some()
    }

    /// The same in place of all others.
    pub fn replace(&self, number: u32, record: &impl Serialize, work: Duration) -> bool {
        let worthwhile = self.worthwhile(record, work);
        worthwhile.map(|(store, bytes)| store.replace(self.log, number, &bytes)).is_some()
    }

    fn worthwhile(
        &self,
        record: &impl Serialize,
        work: Duration,
    ) -> Option<(&dyn CheckpointStore, Vec<u8>)> {
        let store = self.store?;
        let size: usize =
            postcard::serialize_with_flavor(record, postcard::ser_flavors::Size::default()).ok()?;
        let is_slow = work.as_secs_f64() * store.bytes_per_second() > size as f64;
        Some((store, is_slow.then(|| postcard::to_allocvec(record).ok())??))
    }
}
