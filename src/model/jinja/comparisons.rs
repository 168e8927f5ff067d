//! Refuses a comparison whose answer would follow from the types alone.

use std::cmp::Ordering;
use std::collections::HashMap;

use minijinja::value::{Value, ValueKind};
use minijinja::{Environment, Error, State};

use super::sizes::charge;
use super::{Unknown, invalid, undefined};
use crate::model::time::parse_duration;
use crate::model::words::code;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Relation {
    Equality,
    Order,
    Membership,
}

type Holds = fn(Ordering) -> bool;

/// The tests that compare, but for `in`.
const TESTS: [(&[&str], Relation, Holds); 6] = [
    (
        &["eq", "equalto", "=="],
        Relation::Equality,
        Ordering::is_eq,
    ),
    (&["ne", "!="], Relation::Equality, Ordering::is_ne),
    (&["lt", "lessthan", "<"], Relation::Order, Ordering::is_lt),
    (&["le", "<="], Relation::Order, Ordering::is_le),
    (
        &["gt", "greaterthan", ">"],
        Relation::Order,
        Ordering::is_gt,
    ),
    (&["ge", ">="], Relation::Order, Ordering::is_ge),
];

impl Relation {
    pub fn of_test(name: &str) -> Option<Self> {
        let found = TESTS.iter().find(|(names, ..)| names.contains(&name));
        found
            .map(|(_, relation, _)| *relation)
            .or((name == "in").then_some(Self::Membership))
    }

    pub(super) fn test(self) -> &'static str {
        match self {
            Self::Equality => "eq",
            Self::Order => "lt",
            Self::Membership => "in",
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sort {
    Number,
    Text,
    Boolean,
    List,
    Mapping,
}

impl Sort {
    fn of(value: &Value) -> Option<Self> {
        Some(match value.kind() {
            ValueKind::Number => Self::Number,
            ValueKind::String => Self::Text,
            ValueKind::Bool => Self::Boolean,
            ValueKind::Seq | ValueKind::Iterable => Self::List,
            ValueKind::Map => Self::Mapping,
            _ => return None,
        })
    }

    fn is_single(self) -> bool {
        !matches!(self, Self::List | Self::Mapping)
    }

    fn name(self) -> &'static str {
        match self {
            Self::Number => "a number",
            Self::Text => "text",
            Self::Boolean => "true or false",
            Self::List => "a list",
            Self::Mapping => "a mapping",
        }
    }
}

/// The fault of comparing these two, and its remedy.
pub fn unlike((left, one): (&str, Sort), (right, other): (&str, Sort)) -> (String, &'static str) {
    let help = match [one, other] {
        sorts if !sorts.iter().all(|sort| sort.is_single()) => {
            "count a list with `| length`, or look in it with `in`"
        }
        sorts if sorts.contains(&Sort::Boolean) => "write a boolean alone, or with `not` before it",
        _ => "write a number without quotes, or convert text with `| int`",
    };
    (
        format!(
            "{left} is {}, but is compared with {right}, which is {}",
            one.name(),
            other.name()
        ),
        help,
    )
}

/// The operand last worked out in each comparison.
#[derive(Default)]
struct Operands(HashMap<usize, (Value, String)>);

pub(super) fn install(environment: &mut Environment, unknown: Unknown) {
    environment.add_filter(
        "_operand",
        |state: &mut State, value: Value, id: usize, test: String, what: String| {
            let operands = state.get_or_insert_extension_with(Operands::default);
            let before = operands.0.insert(id, (value.clone(), what.clone()));
            if let Some(((left, left_what), relation)) = before.zip(Relation::of_test(&test)) {
                check(state, (&left_what, &left), relation, (&what, &value))?;
            }
            Ok::<_, Error>(value)
        },
    );
    for (names, relation, holds) in TESTS {
        for name in names {
            environment.add_test(*name, move |state: &State, left: Value, right: Value| {
                check_test(state, unknown, name, &left, relation, &right)
                    .map(|()| holds(left.cmp(&right)))
            });
        }
    }
    environment.add_test("in", move |state: &State, left: Value, right: Value| {
        check_test(state, unknown, "in", &left, Relation::Membership, &right)?;
        minijinja::tests::is_in(state, &left, &right)
    });
}

fn check_test(
    state: &State,
    unknown: Unknown,
    name: &str,
    left: &Value,
    relation: Relation,
    right: &Value,
) -> Result<(), Error> {
    let what = format!("a value tested with {}", code(name));
    if unknown == Unknown::Refused && is_unknown(left) {
        return Err(undefined(&what));
    }
    check(
        state,
        (&what, left),
        relation,
        ("the test's argument", right),
    )
}

type Operand<'a> = (&'a str, &'a Value);

fn check(state: &State, left: Operand, relation: Relation, right: Operand) -> Result<(), Error> {
    charge(state, left.1)?;
    match relation {
        Relation::Equality => equatable(left, right),
        Relation::Order => orderable(left, right),
        Relation::Membership if right.1.as_str().is_some() => equatable(left, right),
        Relation::Membership => {
            if Sort::of(right.1) == Some(Sort::List) {
                charge(state, right.1)?;
            }
            // One like item is enough, since a mixed list may be meant for a value that can be
            // either.
            let (what, mut first_fault) = (format!("an item of {}", right.0), None);
            for item in right
                .1
                .try_iter()
                .into_iter()
                .flatten()
                .filter(|item| !is_unknown(item))
            {
                match equatable(left, (&what, &item)) {
                    Ok(()) => return Ok(()),
                    Err(fault) => first_fault = first_fault.or(Some(fault)),
                }
                state.consume_fuel(1)?;
            }
            first_fault.map_or(Ok(()), Err)
        }
    }
}

fn equatable(left: Operand, right: Operand) -> Result<(), Error> {
    match Sort::of(left.1).zip(Sort::of(right.1)) {
        Some((Sort::List, Sort::List)) => by_item(left, right),
        Some((one, other)) if one != other && one.is_single() && other.is_single() => {
            Err(refusal((left.0, one), (right.0, other)))
        }
        _ => Ok(()),
    }
}

fn orderable(left: Operand, right: Operand) -> Result<(), Error> {
    let sort = |(what, value): Operand| match Sort::of(value) {
        // As text, `5m` would be more than `1h`.
        _ if is_duration(value) => Err(invalid(format!(
            "{what} is a duration; compare it as a number, with `| seconds`"
        ))),
        Some(sort) => Ok(sort),
        None => Err(undefined(what)),
    };
    let is_numeral = |value: &Value| {
        value
            .as_str()
            .and_then(|text| text.trim().parse().ok())
            .is_some_and(f64::is_finite)
    };
    match (sort(left)?, sort(right)?) {
        (one, other) if one != other => Err(refusal((left.0, one), (right.0, other))),
        (Sort::List, _) => by_item(left, right),
        _ if is_numeral(left.1) && is_numeral(right.1) => Err(invalid(format!(
            "{} and {} are both text, in which 9 comes after 10; convert them with `| int` or `| \
             float`",
            left.0, right.0
        ))),
        _ => Ok(()),
    }
}

fn by_item(left: Operand, right: Operand) -> Result<(), Error> {
    let [one, other] = [left.0, right.0].map(|what| format!("an item of {what}"));
    left.1
        .try_iter()?
        .zip(right.1.try_iter()?)
        .try_for_each(|(a, b)| equatable((&one, &a), (&other, &b)))
}

fn refusal(left: (&str, Sort), right: (&str, Sort)) -> Error {
    let (fault, help) = unlike(left, right);
    invalid(format!("{fault}; {help}"))
}

/// For the filters that rank or add up a list. One that passed over an unknown item would give an
/// answer that looks known, while `sort` keeps it.
pub(super) fn alike(name: &str, items: impl Iterator<Item = Value>) -> Result<(), Error> {
    let (what, mut first) = (format!("an item given to {}", code(name)), None);
    for item in items {
        match is_unknown(&item) {
            true if name == "sort" => {}
            true => return Err(undefined(&what)),
            false => equatable(
                (&what, first.get_or_insert_with(|| item.clone())),
                ("another", &item),
            )?,
        }
    }
    Ok(())
}

pub fn is_unknown(value: &Value) -> bool {
    value.is_undefined() || value.is_none()
}

pub fn is_duration(value: &Value) -> bool {
    value
        .as_str()
        .is_some_and(|text| parse_duration(text).is_ok())
}
