use serde_json::{Value, json};

use super::scope;
use crate::runbook::expression::{Template, Unset, filters, tests};
use crate::runbook::{Scope, condition};

fn incident() -> Scope {
    let partitions = json!([{ "partition": 0, "lag": 5 }, { "partition": 1, "lag": null }]);
    scope(
        json!({ "group": "{{ 7 * 7 }}", "since": "5m", "count": "12", "on": true }),
        json!({ "describe": { "total_lag": null, "known": 1500, "partitions": partitions }, "skipped": null }),
    )
}

fn value(source: &str) -> Result<Option<Value>, crate::runbook::ExpressionError> {
    Template::parse(source, Unset::Omitted)?.value(&incident())
}

#[test]
fn an_unknown_value_never_decides_a_condition() {
    for source in [
        "steps.describe.total_lag < 100",
        "steps.describe.total_lag != 0",
        "not steps.describe.total_lag",
        "0 < steps.describe.total_lag < 100",
        "steps.describe.total_lag",
        "steps.skipped.lag == 0",
        "steps.describe.total_lag | int == 0",
        "steps.describe.total_lag in [1]",
        "5 is gt steps.describe.total_lag",
        "steps.describe.total_lag is number",
        "steps.describe.partitions[1].lag < 100",
        "(steps.describe.partitions | last).lag < 100",
        "(steps.describe).total_lag < 100",
        "steps['describe']['total' ~ '_lag'] < 100",
        "steps.describe.partitions | map(attribute='lag') | sum < 100",
        "steps.describe.partitions | map(attribute='lag') | max < 100",
        "steps.describe.partitions | selectattr('lag', 'gt', 100) | list | length == 0",
        "steps.describe.partitions | map(attribute='lag') | map('int') | sum < 100",
        "[] | first < 100",
        "unset | default(steps.skipped) < 100",
        "(1 if not on) < 100",
        "unset == 'a'",
    ] {
        let outcome = condition(source, &incident());
        assert!(
            outcome
                .as_ref()
                .is_err_and(|error| error.to_string().contains("is undefined")),
            "{source}: {outcome:?}"
        );
    }
}

#[test]
fn a_guard_lets_an_unknown_value_be_asked_about() {
    for source in [
        "steps.describe.total_lag is not defined",
        "steps.describe.total_lag is none",
        "not (steps.skipped.lag is defined and steps.skipped.lag > 0)",
        "steps.skipped.lag | default(0) == 0",
        "steps.describe.known | default(steps.skipped) == 1500",
        "steps.describe.partitions | selectattr('lag', 'defined') | map(attribute='lag') | sum == \
         5",
        "steps.describe.partitions | map(attribute='partition') | join('+') == '0+1'",
        "{{ on }}",
        "on == true and since != '0s' and count in ['12'] and '1' in count and 0 in \
         [steps.describe.known, 0]",
        "namespace is undefined",
        "-steps.describe.known < 0",
        "since is duration and since | seconds < '1h' | seconds",
    ] {
        assert!(condition(source, &incident()).unwrap(), "{source}");
    }
}

#[test]
fn a_comparison_of_unlike_things_is_refused() {
    for (source, cause) in [
        (
            "count > 100",
            "`count` is text, but is compared with `100`, which is a number",
        ),
        (
            "steps.describe.partitions > 0",
            "count a list with `| length`",
        ),
        ("on != 'no'", "write a boolean alone"),
        ("'yes' == on", "is true or false"),
        ("on not in ['no', 'never']", "is true or false"),
        ("steps.describe.known != '0'", "is a number"),
        ("count == 12", "is text"),
        ("count != false", "is text"),
        ("since > '1h'", "is a duration"),
        (
            "steps.describe.known",
            "expected `true` or `false`, found `1500`",
        ),
        ("{{ on }} and {{ on }}", "one expression"),
    ] {
        let outcome = condition(source, &incident());
        assert!(
            outcome
                .as_ref()
                .is_err_and(|error| error.to_string().contains(cause)),
            "{source}: {outcome:?}"
        );
    }
}

#[test]
fn one_expression_keeps_its_type_and_an_input_stays_data() {
    assert_eq!(
        value("{{ steps.describe.known }}").unwrap(),
        Some(json!(1500))
    );
    assert_eq!(
        value("{{- steps.describe.partitions[1] -}}\n").unwrap(),
        Some(json!({ "partition": 1, "lag": null }))
    );
    assert_eq!(
        value("{{ group }}/{{ on }}\n").unwrap(),
        Some(json!("{{ 7 * 7 }}/true\n"))
    );
    assert_eq!(
        value("{% for p in steps.describe.partitions %}{{ p.partition }}{% endfor %}").unwrap(),
        Some(json!("01"))
    );
    assert_eq!(
        value("{% raw %}{{.spec}}{% endraw %}").unwrap(),
        Some(json!("{{.spec}}"))
    );
    assert_eq!(value("a{{ 'b' if not on }}").unwrap(), Some(json!("a")));
}

#[test]
fn only_an_unset_input_or_an_explicit_none_omits_a_value() {
    for source in [
        "{{ unset }}",
        "{{ unset | default(other) }}",
        "{{ 1 if not on }}",
        "{{ steps.skipped | d(none) }}",
    ] {
        assert_eq!(value(source).unwrap(), None, "{source}");
    }
    for source in [
        "{{ steps.describe.total_lag }}",
        "{{ steps.skipped }}",
        "{{ item }}",
        "a {{ unset }}",
        "{{ 1 / 0 }}",
    ] {
        assert!(value(source).is_err(), "{source}");
    }
}

#[test]
fn a_message_makes_text_inert_and_leaves_numbers_and_durations() {
    let source = "**{{ group }}** {{ since }} {{ steps.describe.known | thousands }} {{ ['a\\n', \
                  2] }} {{ '*b*' | safe }}";
    let message = Template::parse(source, Unset::Omitted)
        .unwrap()
        .message(&incident());
    assert_eq!(
        message.unwrap(),
        Some(json!("**`{{ 7 * 7 }}`** 5m 1,500 `a\\n`, 2 *b*"))
    );
}

#[test]
fn every_listed_filter_and_test_exists() {
    for source in filters()
        .map(|name| format!("{{{{ on | {name} }}}}"))
        .chain(tests().map(|name| format!("{{{{ on is {name} }}}}")))
    {
        assert!(
            !value(&source).is_err_and(|error| error.to_string().contains("unknown filter")
                || error.to_string().contains("unknown test")),
            "{source}"
        );
    }
}
