//! Where a run is kept. The store that opens a journal says so; the journal holds only the names of
//! the run's files.

use serde_json::Value;

/// The name of a run's journal among its files.
pub const JOURNAL: &str = "journal.jsonl";

/// Words for people and for their scripts. Nothing is opened by them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Place {
    /// What the names of the run's files are relative to.
    pub location: String,
    /// What a command needs to find the run by its id.
    pub flags: Vec<String>,
}

impl Place {
    pub fn file(&self, name: &str) -> String {
        format!("{}/{name}", self.location)
    }

    pub fn journal(&self) -> String {
        self.file(JOURNAL)
    }

    /// Cuts each location of one of the run's files down to its name, and gives the JSON pointers
    /// to them.
    pub fn make_relative(&self, output: &mut Value) -> Vec<String> {
        strip(&self.file(""), output)
    }

    /// The inverse of [`Self::make_relative`].
    pub(super) fn resolve(&self, output: &mut Value, pointers: &[String]) {
        for pointer in pointers {
            if let Some(Value::String(name)) = output.pointer_mut(pointer) {
                *name = self.file(name);
            }
        }
    }
}

fn strip(prefix: &str, value: &mut Value) -> Vec<String> {
    let mut pointers = Vec::new();
    match value {
        Value::String(text) if text.starts_with(prefix) => {
            text.drain(..prefix.len());
            pointers.push(String::new());
        }
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                pointers.extend(
                    strip(prefix, item)
                        .iter()
                        .map(|rest| format!("/{index}{rest}")),
                );
            }
        }
        Value::Object(fields) => {
            for (key, field) in fields {
                let under_key =
                    |rest: &String| format!("/{}{rest}", key.replace('~', "~0").replace('/', "~1"));
                pointers.extend(strip(prefix, field).iter().map(under_key));
            }
        }
        _ => {}
    }
    pointers
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_file_follows_its_run_and_other_text_stays() {
        let at = |location: &str| Place {
            location: location.into(),
            flags: Vec::new(),
        };
        let mut output = json!({ "a/~": ["/old/1/backup.json", "/old/10/other", "backup.json"] });
        let pointers = at("/old/1").make_relative(&mut output);
        assert_eq!(output["a/~"][0], "backup.json");
        at("/new/1").resolve(&mut output, &pointers);
        assert_eq!(
            output,
            json!({ "a/~": ["/new/1/backup.json", "/old/10/other", "backup.json"] })
        );
    }
}
