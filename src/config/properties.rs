//! Files of client settings: Java properties, and the plainer files of librdkafka and kcat.

use std::path::Path;
use std::sync::LazyLock;

use java_properties::PropertiesIter;
use regex::Regex;

use super::error::{ConfigError, PropertiesError, in_file};
use super::secret_source::SecretSource;
use crate::host::secret::Secret;
use crate::host::text;
use crate::model::pattern::pattern;

pub const SIZE_LIMIT: u64 = 1024 * 1024;

/// Starts of keys that only one of the two families of clients has.
const ONLY_JAVA: [&str; 4] = [
    "sasl.jaas.",
    "ssl.truststore.",
    "ssl.keystore.type",
    "config.providers",
];
const ONLY_LIBRDKAFKA: [&str; 8] = [
    "metadata.broker.list",
    "sasl.mechanisms",
    "sasl.username",
    "sasl.password",
    "sasl.oauthbearer.client.secret",
    "ssl.ca.",
    "ssl.certificate.",
    "ssl.key.location",
];

type Entries = Vec<(String, String)>;

/// The settings in the file's order, with the `${…}` references of Kafka's config providers filled
/// in.
pub fn read(path: &Path, text: &str) -> Result<Vec<(String, Secret)>, ConfigError> {
    let entries = parse_file(path, text)?;
    let fill = |(key, value): &(String, String)| {
        // What lagbook ignores may refer to things that this machine does not have.
        let value = if super::keys::canonical(key).is_some() {
            fill_references(value, &entries)
        } else {
            Ok(value.clone())
        };
        let value = value.map_err(|cause| ConfigError::InSetting {
            path: path.into(),
            key: key.clone(),
            cause: cause.into(),
        })?;
        Ok((key.clone(), Secret::new(value)))
    };
    entries.iter().map(fill).collect()
}

/// Each file is decoded as the client that it was written for decodes it, so that both send the
/// same password.
pub fn decode(path: &Path) -> Result<String, ConfigError> {
    let bytes = text::read_bytes(path, SIZE_LIMIT)?;
    let latin1 = encoding_rs::mem::decode_latin1(&bytes);
    let text = if is_librdkafka(&latin1) {
        text::read_exact(path, SIZE_LIMIT)?.into()
    } else {
        latin1
    };
    Ok(text::with_unix_lines(&text))
}

fn entries_of(path: &Path) -> Result<Entries, ConfigError> {
    parse_file(path, &decode(path)?)
}

fn parse_file(path: &Path, text: &str) -> Result<Entries, ConfigError> {
    refuse_stray_spaces(text)
        .and_then(|()| parse(text))
        .map_err(|cause| in_file(path, cause))
}

fn refuse_stray_spaces(text: &str) -> Result<(), PropertiesError> {
    // Within a value it may be meant. Read as ISO-8859-1, UTF-8's has `Â` before it.
    static STRAY_SPACE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^[^#!=]*(=Â?)?\xa0|LoginModuleÂ?\xa0"));
    if let Some(index) = text.lines().position(|line| STRAY_SPACE.is_match(line)) {
        return Err(PropertiesError::StraySpace { line: index + 1 });
    }
    Ok(())
}

fn is_librdkafka(text: &str) -> bool {
    let has = |starts: &[&str]| {
        text.split(['\n', '\r'])
            .any(|line| starts.iter().any(|it| line.trim().starts_with(it)))
    };
    has(&ONLY_LIBRDKAFKA) && !has(&ONLY_JAVA)
}

pub fn parse(text: &str) -> Result<Entries, PropertiesError> {
    // A space after the backslash of a continued line is invisible, and never meant.
    let lines = text.lines().map(str::trim_ascii);
    let mut entries = Vec::new();
    let mut add = |key: &str, value: &str| {
        entries.push((key.trim().to_owned(), value.trim_ascii().to_owned()))
    };
    if is_librdkafka(text) {
        // Here a backslash is only a backslash.
        for (index, line) in lines
            .enumerate()
            .filter(|(_, line)| !line.is_empty() && !line.starts_with(['#', '!', '[']))
        {
            let (key, value) = line
                .split_once('=')
                .ok_or(PropertiesError::NoValue { line: index + 1 })?;
            add(key, value);
        }
    } else {
        let text = lines.collect::<Vec<_>>().join("\n");
        let outcome = PropertiesIter::new_with_encoding(text.as_bytes(), encoding_rs::UTF_8)
            .read_into(|k, v| add(&k, &v));
        outcome.map_err(|error| PropertiesError::BadEscape {
            line: error.line_number().unwrap_or(1),
        })?;
    }
    Ok(entries)
}

fn fill_references(value: &str, entries: &Entries) -> Result<String, ConfigError> {
    static REFERENCE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"\$\{([^}:]*):(?:([^}:]*):)?([^}]*)\}"));
    let setting = |key: &str| {
        entries
            .iter()
            .rfind(|(name, _)| name == key)
            .map_or("", |(_, value)| value)
    };
    let (mut filled, mut done) = (String::new(), 0);
    for reference in REFERENCE.captures_iter(value) {
        let (provider, path, key) = (
            &reference[1],
            reference.get(2).map_or("", |it| it.as_str()),
            &reference[3],
        );
        if !setting("config.providers")
            .split(',')
            .any(|name| name.trim() == provider && !provider.is_empty())
        {
            continue;
        }
        let class = setting(&format!("config.providers.{provider}.class"));
        filled += &value[done..reference.get_match().start()];
        filled += provide(class, Path::new(path), key)?.expose();
        done = reference.get_match().end();
    }
    Ok(filled + &value[done..])
}

fn provide(class: &str, path: &Path, key: &str) -> Result<Secret, ConfigError> {
    match class.rsplit('.').next() {
        Some("EnvVarConfigProvider") => Ok(SecretSource::Env(key.to_owned()).fetch()?),
        Some("DirectoryConfigProvider") => Ok(SecretSource::File(path.join(key)).fetch()?),
        Some("FileConfigProvider") => {
            let found = entries_of(path)?.into_iter().rfind(|(name, _)| name == key);
            found
                .map(|(_, value)| Secret::new(value))
                .ok_or_else(|| ConfigError::NotProvided {
                    path: path.into(),
                    key: key.into(),
                })
        }
        _ => Err(ConfigError::UnknownProvider {
            class: class.into(),
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pairs(text: &str) -> Vec<String> {
        parse(text)
            .unwrap()
            .iter()
            .map(|(key, value)| format!("{key}|{value}"))
            .collect()
    }

    #[test]
    fn java_syntax_is_read_in_full() {
        let text = "# note \\\n! note\na = 1 \nb:2\nc 3\nd=one \\\n    \
                    two\ne\\=f=\\u00e9\\t\\\\x\n g = ü\n";
        assert_eq!(
            pairs(text),
            ["a|1", "b|2", "c|3", "d|one two", "e=f|é\t\\x", "g|ü"]
        );
        assert_eq!(
            parse("a=1\nb=C:\\users").unwrap_err().to_string(),
            "line 2 has a malformed `\\u` escape; write a backslash as `\\\\`"
        );
    }

    #[test]
    fn a_librdkafka_file_keeps_its_backslashes() {
        assert_eq!(
            pairs("sasl.password=a\\nb=c\\\nx=1"),
            ["sasl.password|a\\nb=c\\", "x|1"]
        );
        assert_eq!(
            parse("sasl.username=a\nhunter2").unwrap_err().to_string(),
            "line 2 is not `key=value`"
        );
    }

    #[test]
    fn a_password_outside_ascii_is_the_one_that_the_files_own_client_sends() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for (bytes, password) in [
            (
                &b"ssl.key.password=gr\xfc\xdf\x80\xa0"[..],
                "grüß\u{80}\u{a0}",
            ),
            ("ssl.key.password=ü".as_bytes(), "Ã¼"),
            (
                "sasl.password=ü\u{a0}1\u{200b}".as_bytes(),
                "ü\u{a0}1\u{200b}",
            ),
        ] {
            std::fs::write(&file, bytes).unwrap();
            assert_eq!(entries_of(file.path()).unwrap()[0].1, password);
        }
    }

    #[test]
    fn only_declared_providers_are_filled_in() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("secrets"), "password=hunter2\n").unwrap();
        let entries =
            parse("config.providers=f\nconfig.providers.f.class=org.apache.FileConfigProvider")
                .unwrap();
        let value = format!(
            "a ${{f:{}/secrets:password}} ${{env:HOME}}",
            folder.path().display()
        );
        assert_eq!(
            fill_references(&value, &entries).unwrap(),
            "a hunter2 ${env:HOME}"
        );
    }

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..Default::default()
        })]

        #[test]
        fn no_text_panics_the_readers(text in r#"(sasl\.password|\\u|[a0dé😀=: \\\n#"';${}/*]){0,40}"#) {
            let _ = parse(&text).map(|entries| fill_references(&text, &entries));
            let _ = crate::config::jaas::settings(&format!("PlainLoginModule required {text}"));
        }
    }
}
