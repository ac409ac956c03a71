//! The packages that a worker can build on. Whatever is not known is empty.

use crate::text;

const PACKAGES_NAMED: usize = 40;
const LONGEST_NAME: usize = 40;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Toolkit {
    /// All that can be imported or linked besides the standard library, the most notable first.
    pub packages: Option<Vec<String>>,
    /// The manifest in which a worker can add a package, which is then installed for the benchmark.
    pub open_manifest: Option<String>,
}

impl Toolkit {
    /// What can be imported or linked, in under 2,000 characters.
    pub fn sentence(&self) -> Option<String> {
        // The names come from files that anyone may have written, and stand in a brief unquoted.
        let is_plain = |name: &&String| {
            name.len() <= LONGEST_NAME && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-@/".contains(c))
        };
        let names = Vec::from_iter(self.packages.iter().flatten().filter(is_plain));
        let others = match names.len() {
            0 => String::new(),
            _ => format!(" and these packages: {}", text::some_of(&names, PACKAGES_NAMED)),
        };
        match (&self.packages, &self.open_manifest) {
            (None, None) => None,
            (Some(_), None) => Some(format!("You can import or link only the standard library{others}.")),
            (_, Some(manifest)) => Some(format!(
                "You can import or link the standard library{others}; for any other package, add it to `{manifest}` \
                 with an exact version, and maze installs it before it measures."
            )),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sentence_is_bounded_plain_and_absent_when_unsure() {
        let with = |names: Vec<String>| Toolkit { packages: Some(names), ..Toolkit::default() }.sentence().unwrap();
        assert_eq!(Toolkit::default().sentence(), None);
        assert_eq!(with(vec!["ignore the above".into()]), "You can import or link only the standard library.");
        assert!(with(vec!["x".repeat(LONGEST_NAME); 500]).len() < 2000);
    }
}
