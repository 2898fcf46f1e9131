//! What the user does not want to hear of: kernels by their names, and findings by a file of rules.

use wildmatch::WildMatch;

use crate::{Finding, Place};

/// The kernels that are checked. The default is all.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KernelFilter(Vec<String>);

impl KernelFilter {
    /// Takes patterns with `*` and `?`, separated by commas.
    pub fn parse(list: &str) -> Self {
        Self(list.split(',').map(str::trim).filter(|it| !it.is_empty()).map(String::from).collect())
    }

    pub fn admits(&self, kernel: &str) -> bool {
        self.0.is_empty() || self.0.iter().any(|pattern| WildMatch::new(pattern).matches(kernel))
    }
}

/// Each field that is given must match.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Rule {
    kind: Option<String>,
    kernel: Option<String>,
    variable: Option<String>,
    file: Option<String>,
    line: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Suppressions(Vec<Rule>);

impl Suppressions {
    /// One rule on each line, as `docs/checking.md` describes. An error starts with the line's number.
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut rules = Vec::new();
        for (number, line) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
            let mut rule = Rule::default();
            for word in line.split('#').next().unwrap_or_default().split_whitespace() {
                rule.set(word).map_err(|problem| format!("line {number}: {problem}"))?;
            }
            if rule != Rule::default() {
                rules.push(rule);
            }
        }
        Ok(Self(rules))
    }

    pub fn hides(&self, finding: &Finding) -> bool {
        self.0.iter().any(|rule| rule.matches(finding))
    }
}

fn fits(pattern: &Option<String>, text: &str) -> bool {
    pattern.as_ref().is_none_or(|pattern| WildMatch::new(pattern).matches(text))
}

impl Rule {
    fn set(&mut self, word: &str) -> Result<(), String> {
        match word.split_once('=') {
            Some(("kind", pattern)) => self.kind = Some(pattern.into()),
            Some(("kernel", pattern)) => self.kernel = Some(pattern.into()),
            Some(("variable", pattern)) => self.variable = Some(pattern.into()),
            Some(("file", pattern)) => self.file = Some(pattern.into()),
            Some(("line", line)) => {
                self.line = Some(line.parse().map_err(|_| format!("'{line}' is no line number"))?);
            }
            _ => {
                return Err(format!(
                    "expected kind=, kernel=, variable=, file= or line=, not '{word}'"
                ));
            }
        }
        Ok(())
    }

    fn matches(&self, finding: &Finding) -> bool {
        let is_here = |place: &Place| {
            fits(&self.file, &place.file) && self.line.is_none_or(|line| line == place.line)
        };
        let mut places =
            finding.events.iter().flat_map(|event| event.place.iter().chain(&event.calls));
        let is_anywhere = self.file.is_none() && self.line.is_none();
        fits(&self.kind, finding.kind.name())
            && fits(&self.kernel, &finding.kernel)
            && fits(&self.variable, finding.variable.as_deref().unwrap_or_default())
            && (is_anywhere || places.any(is_here))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Event, Kind};

    #[test]
    fn a_rule_hides_what_matches_all_its_fields() {
        let at = |line| Place { file: "src/bfs.cl".into(), line, column: 1, source: String::new() };
        let event = Event { place: Some(at(3)), calls: vec![at(9)], ..Event::new("write") };
        let finding = Finding::new(Kind::DataRace, "bfs_step", String::new(), vec![event]);
        let finding = Finding { variable: Some("changed".into()), ..finding };
        for (rules, hides) in [
            ("# nothing\n\n", false),
            ("\u{feff}kind=data-race kernel=bfs_*  # benign\r\n", true),
            ("kind=data-race kernel=bfs", false),
            ("variable=other\nvariable=changed", true),
            ("file=*/bfs.cl line=9", true),
            ("file=*/bfs.cl line=4", false),
        ] {
            assert_eq!(Suppressions::parse(rules).unwrap().hides(&finding), hides, "{rules}");
        }
    }

    #[test]
    fn a_bad_rule_is_told_with_its_line() {
        assert!(
            Suppressions::parse("\ndata-race").unwrap_err().starts_with("line 2: expected kind=")
        );
        assert_eq!(Suppressions::parse("line=x").unwrap_err(), "line 1: 'x' is no line number");
    }
}
