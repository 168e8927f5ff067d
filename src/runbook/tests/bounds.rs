use super::{assert_only_fault, faults_of, runbook};
use crate::runbook::Scope;

#[test]
fn a_file_past_a_limit_is_refused_by_that_limit() {
    let doubling: String = (1..40)
        .map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1))
        .collect();
    let note = |text: String| format!("steps:\n- note: '{text}'");
    for (text, limit) in [
        ("#".repeat(300_000), "262,144 bytes"),
        (
            format!("steps: {}{}", "[".repeat(100), "]".repeat(100)),
            "32 levels",
        ),
        (format!("steps:\n{}a", "- ".repeat(50_000)), "32 levels"),
        (format!("a0: &a0 x\n{doubling}"), "50,000 values"),
        (
            format!("a: &a {}\nb: [{}]", "x".repeat(4000), "*a,".repeat(1000)),
            "1,048,576 bytes",
        ),
        ("steps: &a [*a]".into(), "inside the value that it names"),
        (format!("steps: [{}]", "http,".repeat(1001)), "1,000 steps"),
        (
            note(format!("{{{{ 1{} }}}}", "+1".repeat(50_000))),
            "300 names",
        ),
        (note(format!("{{{{ {}1 }}}}", "(".repeat(100))), "16 levels"),
        (note("{% if true %}".repeat(100)), "16 levels"),
        (
            note(format!("{{% if true %}}{}", "{% elif true %}".repeat(5000))),
            "100 `elif`",
        ),
    ] {
        assert_only_fault(&text, limit);
    }
}

#[test]
fn an_expression_just_within_the_limits_runs() {
    let sum = format!("{}1{}{}", "(".repeat(16), "+1".repeat(130), ")".repeat(16));
    let text = format!(
        "{{% if false %}}{}{{% else %}}{{{{ {sum} }}}}{{% endif %}}",
        "{% elif false %}".repeat(100)
    );
    let book = runbook(&format!("steps:\n- note: '{text}'"));
    assert_eq!(
        book.steps[0].arguments(&Scope::default()).unwrap()["text"],
        "131"
    );
}

#[test]
fn includes_cannot_go_too_deep_or_multiply() {
    let chain = |length: usize, copies: usize| {
        let include = |n| {
            (0..copies)
                .map(|copy| format!("{{ include: {n}.yaml, id: c{copy} }},"))
                .collect::<String>()
        };
        let text = |n| {
            format!(
                "steps: [{} http]",
                if n < length {
                    include(n + 1)
                } else {
                    String::new()
                }
            )
        };
        let files: Vec<_> = (0..=length)
            .map(|n| (format!("{n}.yaml"), text(n)))
            .collect();
        faults_of(
            &files
                .iter()
                .map(|(name, text)| (name.as_str(), text.as_str()))
                .collect::<Vec<_>>(),
        )
        .join("\n")
    };
    assert!(chain(9, 1).contains("deeper than the limit of 8"));
    assert!(chain(8, 20).contains("1,000 steps"));
}

#[test]
fn work_past_a_limit_is_refused_at_run_time() {
    for (body, limit) in [
        (
            "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}",
            "limit of 2,000,000",
        ),
        (
            "{% set s = \"x\" * 100000 %}{% for a in range(999) %}{{ s }}{% endfor %}",
            "limit of",
        ),
        ("{{ ([\"x\" * 20000] * 9999) | join }}", "limit of"),
        (
            "{{ (\"x\" * 20000) | replace(\"x\", \"y\" * 20000) }}",
            "limit of",
        ),
        ("{{ \"a\\nb\" | indent(999999999) }}", "limit of"),
        ("{{ [[1] * 9999] * 9999 }}", "limit of"),
    ] {
        let book = runbook(&format!("steps:\n- http: '{body}'"));
        let error = book.steps[0]
            .arguments(&Scope::default())
            .unwrap_err()
            .to_string();
        assert!(error.contains(limit), "{body}: {error}");
    }
    let book = runbook("steps:\n- http:\n  for_each: range(10001)");
    assert!(
        book.steps[0]
            .items(&Scope::default())
            .unwrap_err()
            .to_string()
            .contains("the limit is 10,000")
    );
}
