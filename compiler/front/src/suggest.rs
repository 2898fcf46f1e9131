//! Finds the name that a misspelled one may stand for.

/// The end of an error's message, which is empty if no candidate is near.
pub fn did_you_mean<'a>(name: &str, candidates: impl Iterator<Item = &'a str>) -> String {
    // Comparing takes the product of the lengths, and names this long are not typed.
    const LONGEST: usize = 64;
    // As in Clang: one slip for every three letters, so short names suggest nothing.
    let most_slips = name.len() / 3;
    let nearest = candidates
        .filter(|other| name.len() <= LONGEST && other.len().abs_diff(name.len()) <= most_slips)
        .map(|other| (strsim::osa_distance(name, other), other))
        .filter(|&(slips, _)| (1..=most_slips).contains(&slips))
        .min();
    nearest.map(|(_, other)| format!("; did you mean '{other}'?")).unwrap_or_default()
}
