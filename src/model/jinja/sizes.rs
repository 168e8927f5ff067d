//! Bounds what filters and operators make.
//!
//! A list can hold one large value many times over, or another list that holds a third, at almost
//! no cost in fuel. Printing or comparing it then takes all memory or the whole stack. So each new
//! list is weighed as if written out.

use minijinja::filters as stock;
use minijinja::value::{Rest, Value, ValueKind, ValueOrKwargs};
use minijinja::{Environment, Error, State};

use super::comparisons::alike;
use super::invalid;
use crate::model::words::number;
use crate::model::yaml::MAX_DEPTH;

/// What an item or field weighs, besides its text.
pub const BYTES_PER_VALUE: usize = 16;
/// Room for the description of a group with 100,000 partitions.
pub const MADE_BYTES: usize = 32 << 20;
/// minijinja's own rate.
const BYTES_PER_FUEL: usize = 64;

type Before = fn(&State, &[Value]) -> Result<(), Error>;
type After = fn(&State, Value) -> Result<Value, Error>;

pub(super) fn install(environment: &mut Environment) {
    environment.add_filter("_made", made);
    environment.add_filter("_held", held);
    let (free, kept): (Before, After) = (|_, _| Ok(()), |_, value| Ok(value));
    let walks: Before = |state, given| given.iter().try_for_each(|value| charge(state, value));
    let filters: [(&str, Value, Before, After); 19] = [
        ("batch", Value::from_function(stock::batch), free, held),
        ("slice", Value::from_function(stock::slice), free, held),
        ("map", Value::from_function(stock::map), free, held),
        ("chain", Value::from_function(stock::chain), free, made),
        ("zip", Value::from_function(stock::zip), free, made),
        ("items", Value::from_function(stock::items), free, made),
        ("reverse", Value::from_function(stock::reverse), walks, made),
        (
            "dictsort",
            Value::from_function(stock::dictsort),
            walks,
            held,
        ),
        ("groupby", Value::from_function(stock::groupby), walks, held),
        ("unique", Value::from_function(stock::unique), walks, kept),
        (
            "urlencode",
            Value::from_function(stock::urlencode),
            walks,
            held,
        ),
        (
            "sort",
            Value::from_function(stock::sort),
            |state, given| ranks("sort", state, given),
            kept,
        ),
        (
            "min",
            Value::from_function(stock::min),
            |state, given| ranks("min", state, given),
            kept,
        ),
        (
            "max",
            Value::from_function(stock::max),
            |state, given| ranks("max", state, given),
            kept,
        ),
        ("sum", Value::from_function(stock::sum), sums, made),
        ("split", Value::from_function(stock::split), splits, held),
        (
            "lines",
            Value::from_function(stock::lines),
            |_, given| pieces(text(given, 0).lines().count()),
            held,
        ),
        ("trim", Value::from_function(stock::trim), trims, kept),
        ("tojson", Value::from_function(stock::tojson), indents, kept),
    ];
    for (name, stock, before, after) in filters {
        environment.add_filter(
            name,
            move |state: &mut State, given: Rest<ValueOrKwargs>| {
                let given = given.into_values();
                before(state, &given)?;
                let result = stock.call(state, &given)?;
                after(state, result)
            },
        );
    }
    // It indents by depth, and `map` could reach it.
    environment.remove_filter("pprint");
}

#[derive(Default)]
struct Weight {
    bytes: usize,
    /// The sum of every part's depth.
    levels: usize,
    /// The value is new. One that came from outside is as large as it is.
    is_bounded: bool,
}

impl Weight {
    fn of(state: &State, value: &Value, is_bounded: bool) -> Result<Self, Error> {
        let mut weight = Self {
            is_bounded,
            ..Self::default()
        };
        weight.add(value, 0)?;
        state
            .consume_fuel((weight.bytes / BYTES_PER_FUEL) as u64)
            .map(|()| weight)
    }

    fn add(&mut self, value: &Value, depth: usize) -> Result<(), Error> {
        self.bytes += BYTES_PER_VALUE + value.as_str().map_or(0, str::len);
        self.levels += depth;
        if self.is_bounded {
            self.check(value, depth)?;
        }
        match value.kind() {
            ValueKind::Seq | ValueKind::Iterable => value
                .try_iter()?
                .try_for_each(|item| self.add(&item, depth + 1)),
            ValueKind::Map => value.try_iter()?.try_for_each(|key| {
                match key.as_str() {
                    Some(name) => self.bytes += name.len(),
                    None => self.add(&key, depth + 1)?,
                }
                self.add(&value.get_item(&key)?, depth + 1)
            }),
            _ => Ok(()),
        }
    }

    fn check(&self, value: &Value, depth: usize) -> Result<(), Error> {
        if depth > MAX_DEPTH {
            return Err(invalid(format!(
                "a value is nested deeper than the limit of {MAX_DEPTH} levels"
            )));
        }
        // It alone can grow after it has been weighed. Its type is private.
        if value
            .as_object()
            .is_some_and(|object| object.type_name().ends_with("Namespace"))
        {
            return Err(invalid("a namespace cannot be put inside another value"));
        }
        fits(self.bytes)
    }
}

fn fits(bytes: usize) -> Result<(), Error> {
    match bytes {
        ..=MADE_BYTES => Ok(()),
        _ => Err(invalid(format!(
            "a filter or operator makes more than the limit of {} bytes",
            number(MADE_BYTES)
        ))),
    }
}

/// Takes the fuel for one walk over the whole value.
pub(super) fn charge(state: &State, value: &Value) -> Result<(), Error> {
    Weight::of(state, value, false).map(drop)
}

fn held(state: &State, value: Value) -> Result<Value, Error> {
    Weight::of(state, &value, true).map(|_| value)
}

/// Also copies what is only a view of other values, since views of views nest without showing it.
fn made(state: &State, value: Value) -> Result<Value, Error> {
    let value = held(state, value)?;
    Ok(match value.kind() {
        ValueKind::Seq | ValueKind::Iterable if !value.is_tuple() => {
            Value::from(value.try_iter()?.collect::<Vec<_>>())
        }
        ValueKind::Map => Value::from_pairs(
            value
                .try_iter()?
                .map(|key| (key.clone(), value.get_item(&key).unwrap_or_default())),
        ),
        _ => value,
    })
}

fn text(given: &[Value], index: usize) -> &str {
    given.get(index).and_then(Value::as_str).unwrap_or_default()
}

/// An argument that may be given by position or by name.
fn option(given: &[Value], index: usize, name: &str) -> Option<Value> {
    let named = || {
        given
            .last()
            .filter(|last| last.is_kwargs())?
            .get_attr(name)
            .ok()
    };
    let value = given
        .get(index)
        .filter(|value| !value.is_kwargs())
        .cloned()
        .or_else(named);
    value.filter(|value| !value.is_undefined())
}

fn pieces(count: usize) -> Result<(), Error> {
    fits(count.saturating_mul(BYTES_PER_VALUE))
}

fn splits(_: &State, given: &[Value]) -> Result<(), Error> {
    match given.get(1).and_then(Value::as_str) {
        Some(separator) => pieces(text(given, 0).matches(separator).count()),
        None => pieces(text(given, 0).split_whitespace().count()),
    }
}

/// Each character is looked for among those to be trimmed.
fn trims(state: &State, given: &[Value]) -> Result<(), Error> {
    let [value, characters] = [0, 1].map(|index| {
        given
            .get(index)
            .map(|it| Weight::of(state, it, false))
            .transpose()
    });
    let work = value?.zip(characters?).map_or(0, |(value, characters)| {
        value.bytes.saturating_mul(characters.bytes)
    });
    state.consume_fuel((work / BYTES_PER_FUEL) as u64)
}

/// A sum of lists or texts copies what it has so far for each item.
fn sums(state: &State, given: &[Value]) -> Result<(), Error> {
    ranks("sum", state, given)?;
    let (Some(items), Some(start)) = (
        given.first(),
        option(given, 2, "start").filter(|it| !it.is_number()),
    ) else {
        return Ok(());
    };
    let bytes = Weight::of(state, items, false)?.bytes + Weight::of(state, &start, false)?.bytes;
    state.consume_fuel((bytes.saturating_mul(items.try_iter()?.count()) / BYTES_PER_FUEL) as u64)
}

fn ranks(name: &str, state: &State, given: &[Value]) -> Result<(), Error> {
    let Some(items) = given.first() else {
        return Ok(());
    };
    charge(state, items)?;
    let path = option(given, 1, "attribute").map(|path| path.to_string());
    alike(
        name,
        items
            .try_iter()
            .into_iter()
            .flatten()
            .map(|item| field(item, path.as_deref())),
    )
}

/// What a filter's `attribute` picks from an item.
pub fn field(item: Value, path: Option<&str>) -> Value {
    path.into_iter()
        .flat_map(|path| path.split('.'))
        .fold(item, |holder, name| match name.parse() {
            Ok(index) => holder.get_item_by_index(index).unwrap_or_default(),
            Err(_) => holder.get_attr(name).unwrap_or_default(),
        })
}

fn indents(state: &State, given: &[Value]) -> Result<(), Error> {
    let Some(value) = given.first() else {
        return Ok(());
    };
    let weight = Weight::of(state, value, false)?;
    let indent = option(given, 1, "indent")
        .and_then(|indent| usize::try_from(indent).ok())
        .unwrap_or(0);
    // A list or mapping takes two lines.
    let bytes = indent
        .saturating_mul(2 * weight.levels + 1)
        .saturating_add(weight.bytes);
    fits(bytes)?;
    state.consume_fuel((bytes / BYTES_PER_FUEL) as u64)
}
