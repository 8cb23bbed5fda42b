//! Finding the timestamps that are near the time of the run.

use std::ops::Range;
use std::sync::LazyLock;
use std::time::{SystemTime, UNIX_EPOCH};

use regex::bytes::{Captures, Regex};

const SECONDS_BEFORE: i64 = 10 * 60;
const SECONDS_AFTER: i64 = 60;
/// No zone is further from UTC.
const ANY_ZONE: i64 = 14 * 3600;
const MONTHS: [&str; 12] =
    ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

static FORMATS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
    let (time, day) = (r"(?<time>\d\d:\d\d:\d\d)", "(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)");
    [
        format!(r"(?<year>\d{{4}})[-/](?<month>\d\d)[-/](?<day>\d\d)[T ]{time}(?:[.,]\d+)?(?<zone>Z| UTC| ?[+-]\d\d:?\d\d)?"),
        format!(r"(?:{day}, )?(?<day>\d\d?) (?<month>[A-Z][a-z]{{2}}) (?<year>\d{{4}}) {time} (?<zone>GMT|UTC|[+-]\d{{4}})"),
        format!(r"{day} (?<month>[A-Z][a-z]{{2}}) +(?<day>\d\d?) {time} (?:(?<zone>GMT|UTC) |[A-Z]{{3,5}} )?(?<year>\d{{4}})"),
        r"\b(?<unix>\d{10})(?:\d{9}|\d{6}|\d{3}|\.\d+)?\b".to_owned(),
    ]
    .map(|pattern| Regex::new(&format!("(?-u){pattern}")).expect("valid"))
});

pub fn find(bytes: &[u8], started: SystemTime) -> Vec<Range<usize>> {
    let (earliest, latest) =
        (seconds(started) - SECONDS_BEFORE, seconds(SystemTime::now()) + SECONDS_AFTER);
    let is_near = |found: &Captures| {
        read(found).is_some_and(|(time, doubt)| (earliest - doubt..=latest + doubt).contains(&time))
    };
    let mut found: Vec<_> = FORMATS
        .iter()
        .flat_map(|format| format.captures_iter(bytes))
        .filter(is_near)
        .filter_map(|found| Some(found.get(0)?.range()))
        .collect();
    found.sort_by_key(|range| range.start);
    found
}

/// Unix seconds, and by how many they may be off.
fn read(found: &Captures) -> Option<(i64, i64)> {
    let part = |name| std::str::from_utf8(found.name(name)?.as_bytes()).ok();
    if let Some(unix) = part("unix") {
        return Some((unix.parse().ok()?, 0));
    }
    let month = part("month")?;
    let month = MONTHS
        .iter()
        .position(|name| *name == month)
        .map_or(month.to_owned(), |index| (index + 1).to_string());
    let local = seconds(
        humantime::parse_rfc3339_weak(&format!(
            "{}-{month:0>2}-{:0>2}T{}",
            part("year")?,
            part("day")?,
            part("time")?
        ))
        .ok()?,
    );
    let Some(zone) = part("zone") else { return Some((local, ANY_ZONE)) };
    let offset: i64 = zone.trim().replace(':', "").parse().unwrap_or(0);
    Some((local - offset / 100 * 3600 - offset % 100 * 60, 0))
}

fn seconds(time: SystemTime) -> i64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs() as i64)
}
