//! Renders a table of files and their sizes.

/// Formats a size with the largest unit that fits.
pub fn human_bytes(n: u64) -> String {
    if n < 1 << 10 {
        format!("{n}B")
    } else if n < 1 << 20 {
        format!("{:.1}KiB", n as f64 / 1024.0)
    } else if n < 1 << 30 {
        format!("{:.1}MiB", n as f64 / 1048576.0)
    } else {
        format!("{:.1}GiB", n as f64 / 1073741824.0)
    }
}

/// Turns lines of `name size` into a table. A size that is not a number shows as `?`.
pub fn render(listing: &str) -> String {
    let mut table = format!("{:<12}{:>10}\n", "File", "Size");
    for line in listing.lines() {
        let (name, size) = line.split_once(' ').unwrap_or((line, ""));
        let size = size.parse().map_or("?".to_owned(), human_bytes);
        table += &format!("{name:<12}{size:>10}\n");
    }
    table
}
