//! What a step kind declares about itself, once, for `check`, the JSON Schema and the docs.

use serde::de::{self, DeserializeOwned, Deserializer, Visitor};

#[derive(Debug)]
pub struct StepSpec {
    pub kind: &'static str,
    /// What the step does, in Markdown.
    pub about: &'static str,
    pub role: Role,
    pub arguments: &'static [Argument],
    /// Each list names arguments of which exactly one must be given. A boolean set to false is not given.
    pub one_of: &'static [&'static [&'static str]],
    /// The fields of `steps.ID`. A kind with none may repeat without an id.
    pub outputs: &'static [Output],
}

/// A step's part in the order that `check` enforces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Other,
    /// Makes a group the one that later steps work on.
    Describes,
    /// Needs a `group` argument, or a group described earlier.
    ReadsGroup,
    /// Like `ReadsGroup`, and stores the group's commits.
    BacksUp,
    /// Like `ReadsGroup`, and makes a plan that needs a backup before it is confirmed.
    PlansOffsets,
    /// Makes a plan whose backup the gate takes itself.
    Plans,
    Confirms,
    Executes,
}

#[derive(Debug)]
pub struct Argument {
    pub name: &'static str,
    pub of: Type,
    pub presence: Presence,
    pub about: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Required,
    Optional,
    /// Spelt as on the command line.
    Default(&'static str),
}

/// A step receives each argument as JSON of the declared type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    String,
    Integer,
    Number,
    Boolean,
    /// Received as text that `parse_duration` reads.
    Duration,
    /// Received as RFC 3339 in UTC.
    Datetime,
    /// A datetime, or a duration back from now; received as either is.
    Moment,
    Enum(&'static [&'static str]),
    /// A single value counts as a list of one.
    List(&'static Type),
    /// Names to values of one type.
    Map(&'static Type),
    /// A sentence for people. The runbook's own words are kept, and each value put into it becomes inert.
    Message,
    /// A bare expression, received as its source text, which the step evaluates when and as often as it needs.
    Condition,
    /// The id of an earlier step, received as written.
    StepId,
    Any,
}

#[derive(Debug)]
pub struct Output {
    pub name: &'static str,
    pub holds: Holds,
    pub about: &'static str,
}

/// What an output is when it is known, so that `check` can refuse a comparison that makes no sense.
#[derive(Clone, Copy, Debug)]
pub enum Holds {
    Any,
    Number,
    Text,
    Boolean,
    /// One of these words, such as the [`variants`] of an enum.
    OneOf(fn() -> Vec<&'static str>),
    List(&'static Holds),
    /// A list of mappings that have these fields, and maybe others.
    Rows(&'static [(&'static str, Holds)]),
    /// The output of another kind of step.
    Like(&'static [Output]),
}

impl Argument {
    pub const fn required(name: &'static str, of: Type, about: &'static str) -> Self {
        Self { name, of, presence: Presence::Required, about }
    }

    pub const fn optional(name: &'static str, of: Type, about: &'static str) -> Self {
        Self { name, of, presence: Presence::Optional, about }
    }

    pub const fn with_default(name: &'static str, of: Type, default: &'static str, about: &'static str) -> Self {
        Self { name, of, presence: Presence::Default(default), about }
    }
}

impl Output {
    pub const fn new(name: &'static str, about: &'static str) -> Self {
        Self::of(name, Holds::Any, about)
    }

    pub const fn number(name: &'static str, about: &'static str) -> Self {
        Self::of(name, Holds::Number, about)
    }

    pub const fn text(name: &'static str, about: &'static str) -> Self {
        Self::of(name, Holds::Text, about)
    }

    pub const fn flag(name: &'static str, about: &'static str) -> Self {
        Self::of(name, Holds::Boolean, about)
    }

    pub const fn texts(name: &'static str, about: &'static str) -> Self {
        Self::of(name, Holds::List(&Holds::Text), about)
    }

    pub const fn of(name: &'static str, holds: Holds, about: &'static str) -> Self {
        Self { name, holds, about }
    }
}

/// An enum's variants as JSON spells them, which serde tells only to a deserializer.
pub fn variants<T: DeserializeOwned>() -> Vec<&'static str> {
    let mut names = Vec::new();
    drop(T::deserialize(Listener(&mut names)));
    names
}

struct Listener<'a>(&'a mut Vec<&'static str>);

impl<'de> Deserializer<'de> for Listener<'_> {
    type Error = de::value::Error;

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Self::Error> {
        self.0.extend(names);
        self.deserialize_any(visitor)
    }

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Self::Error> {
        Err(de::Error::custom("there is no value"))
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map struct identifier ignored_any
    }
}
