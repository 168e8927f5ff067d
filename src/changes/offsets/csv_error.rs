//! What can be wrong with a CSV of offsets.

use super::offsets_csv::MAX_TITLE_LINES;
use crate::model::partition::TopicPartition;
use crate::model::words::{code, counted};

const FORMS: &str = "a row is `topic,partition,offset` or `group,topic,partition,offset`";

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum CsvError {
    #[error("it holds no offsets; {FORMS}")]
    Empty,
    #[error("it holds no offsets in its first {MAX_TITLE_LINES} lines; {FORMS}")]
    LongTitle,
    #[error("line {line}: {cause}")]
    Line { line: usize, cause: LineError },
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum LineError {
    #[error("this looks like a row, but not like the rest of the file; {FORMS}")]
    StrayRow,
    #[error("{} has offset {here} here and {earlier} on line {line}; keep one", code(.partition))]
    Conflict {
        partition: TopicPartition,
        here: i64,
        earlier: i64,
        line: usize,
    },
    #[error("a quote is not closed on this line")]
    OpenQuote,
    #[error("the header has two columns for the {0}; remove one")]
    RepeatedColumn(&'static str),
    #[error("the header has no column `{0}`")]
    MissingColumn(&'static str),
    #[error("it has {0} fields; {FORMS}")]
    UnknownWidth(usize),
    #[error("it has {}, and the file's rows have {expected}; {FORMS}", counted(*.found, "field"))]
    WrongWidth { found: usize, expected: usize },
    #[error("the {0} is missing; fill it in, or remove the row")]
    MissingCell(&'static str),
    #[error("{} is not a topic's name; {FORMS}", code(.0))]
    BadTopic(String),
    #[error(
        "this is either four fields, or three with a comma in the offset; remove the comma, or \
         add the header `group,topic,partition,offset`"
    )]
    AmbiguousComma,
    #[error("the {column} {} {cause}", code(.cell))]
    BadNumber {
        column: &'static str,
        cell: String,
        cause: NumberError,
    },
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum NumberError {
    #[error("was rounded by a spreadsheet; export it again, and open that column as text")]
    Rounded,
    #[error("could have decimals or thousands; write it with digits only")]
    Ambiguous,
    #[error("is negative or missing; fill it in, or remove the row")]
    Negative,
    #[error("is not a whole number")]
    NotWhole,
    #[error("is larger than Kafka allows")]
    TooLarge,
}
