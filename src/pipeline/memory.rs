//! The process's memory limit and its current use.

use std::path::Path;

/// Environment variable that overrides the system's limit, in gigabytes.
pub const VARIABLE: &str = "FLASHPOT_MEMORY_GB";

/// The memory limit in bytes: the least of physical memory, the limits of the enclosing cgroups,
/// and the rlimits on address space and data. Only Linux reports these; elsewhere there is no
/// limit.
pub fn budget() -> u64 {
    let given = std::env::var(VARIABLE).ok().and_then(|text| text.trim().parse::<f64>().ok());
    match given {
        Some(gigabytes) if gigabytes > 0.0 => (gigabytes * 1e9) as u64,
        _ => least_limit(|path| std::fs::read_to_string(path).unwrap_or_default()),
    }
}

/// Resident set size in bytes. It is 0 except on Linux.
pub fn in_use() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    number_after(&status, "VmRSS:").unwrap_or(0) * 1024
}

fn number_after(text: &str, label: &str) -> Option<u64> {
    text.split_once(label)?.1.split_whitespace().next()?.parse().ok()
}

/// The smallest limit in `/proc` and `/sys`. `max` and `unlimited` do not parse, and so are
/// skipped.
fn least_limit(read: impl Fn(&Path) -> String) -> u64 {
    let number_after = |path: &Path, label: &str| number_after(&read(path), label);
    let machine = number_after("/proc/meminfo".as_ref(), "MemTotal:").map(|kib| kib * 1024);
    let caps = ["Max address space", "Max data size"]
        .map(|label| number_after("/proc/self/limits".as_ref(), label));
    let mut limits = [&caps[..], &[machine]].concat();
    for line in read("/proc/self/cgroup".as_ref()).lines() {
        let (root, file, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => ("/sys/fs/cgroup", "memory.max", group),
            [_, "memory", group] => ("/sys/fs/cgroup/memory", "memory.limit_in_bytes", group),
            _ => continue,
        };
        // Slurm limits a job's group, and runs the process some levels below it.
        let groups = Path::new(group.trim_start_matches('/')).ancestors();
        limits
            .extend(groups.map(|group| number_after(&Path::new(root).join(group).join(file), "")));
    }
    limits.into_iter().flatten().min().unwrap_or(u64::MAX)
}

/// Formats a size as kB, MB or GB.
pub fn bytes(count: f64) -> String {
    match count {
        ..1e6 => format!("{} kB", (count / 1e3).ceil()),
        ..1e9 => format!("{} MB", (count / 1e6).ceil()),
        _ => format!("{:.1} GB", count / 1e9),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_limit_wins() {
        let mut files = Vec::new();
        let mut with = |path: &'static str, text: &'static str| {
            files.insert(0, (Path::new(path), text));
            least_limit(|path| files.iter().find(|file| file.0 == path).map_or("", |f| f.1).into())
        };
        assert_eq!(with("/sys/fs/cgroup/job/step/memory.max", "max\n"), u64::MAX);
        assert_eq!(with("/proc/meminfo", "MemTotal:   8 kB\nMemFree: 1 kB\n"), 8192);
        assert_eq!(with("/proc/self/cgroup", "4:memory:/old\n0::/job/step\n"), 8192);
        assert_eq!(with("/sys/fs/cgroup/job/memory.max", "7000\n"), 7000);
        assert_eq!(with("/sys/fs/cgroup/memory/old/memory.limit_in_bytes", "6000\n"), 6000);
        let caps =
            "Max data size  unlimited  unlimited  bytes\nMax address space  5000  9000  bytes";
        assert_eq!(with("/proc/self/limits", caps), 5000);
    }
}
