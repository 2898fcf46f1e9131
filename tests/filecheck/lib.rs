//! Compares a compiler's output with the `CHECK` lines of a test, as `docs/internals/testing.md`
//! describes. Internal to Heddle: nothing here is a stable interface.

/// Each of `checks` is what follows the word `CHECK`, as in `-NOT: gather`.
pub fn check<'a>(checks: impl IntoIterator<Item = &'a str>, output: &str) -> Result<(), String> {
    let count = |pattern: &str| output.lines().filter(|line| holds(line, pattern)).count();
    let mut rest = output.lines();
    let mut has_found_a_line = false;
    for check in checks {
        let is_met = match check.split_once(": ") {
            Some(("", pattern)) => {
                has_found_a_line = true;
                rest.any(|line| holds(line, pattern))
            }
            Some(("-NOT", pattern)) => count(pattern) == 0,
            Some(("-COUNT", counted)) => {
                let (wanted, pattern) = counted.split_once(' ').ok_or("CHECK-COUNT: N TEXT")?;
                has_found_a_line |= count(pattern) > 0;
                wanted.parse() == Ok(count(pattern))
            }
            _ => return Err(format!("`CHECK{check}` means nothing")),
        };
        if !is_met {
            return Err(format!("`CHECK{check}` does not hold"));
        }
    }
    if !has_found_a_line {
        return Err("empty output would pass: add a `CHECK:` for a line that must be there".into());
    }
    Ok(())
}

/// Whether the line holds the pattern, in which `...` stands for any text.
fn holds(line: &str, pattern: &str) -> bool {
    pattern.split("...").try_fold(line, |rest, piece| Some(rest.split_once(piece)?.1)).is_some()
}

#[cfg(test)]
mod tests {
    use super::check;

    const OUTPUT: &str = "%1 = load i32x8 %0\n%2 = add i32x8 %1, %1\nstore i32x8 %0, %2";

    #[test]
    fn lines_are_found_in_order() {
        assert_eq!(check([": load...%0", ": store", "-COUNT: 3 i32x8"], OUTPUT), Ok(()));
        assert!(check([": store", ": load"], OUTPUT).is_err());
        assert!(check([": load", "-NOT: add"], OUTPUT).is_err());
        assert!(check(["-COUNT: 2 i32x8"], OUTPUT).is_err());
    }

    #[test]
    fn negative_checks_alone_are_an_error() {
        for negative in ["-NOT: gather", "-COUNT: 0 gather"] {
            assert!(check([negative], OUTPUT).unwrap_err().contains("empty output"));
            assert_eq!(check([negative, ": load"], OUTPUT), Ok(()));
        }
    }

    #[test]
    fn a_misspelt_check_is_an_error() {
        assert!(check([": load", "-NO: add"], OUTPUT).unwrap_err().contains("means nothing"));
    }
}
