//! What a step kind declares about itself, once, for `check`, the JSON Schema and the docs.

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
    pub about: &'static str,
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
        Self { name, about }
    }
}
