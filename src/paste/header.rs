//! A table's header: which columns it has, and how its rows are cut into cells.

use super::column::Column;
use super::{heading, times};
use crate::model::group::GroupKind;

/// Longer lines are not tried as headers.
const MAX_HEADER_LENGTH: usize = 4096;
const SEPARATORS: [char; 4] = ['|', ',', ';', '\t'];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Subject {
    Offsets,
    Members,
    State,
    /// Such as the result of a reset. Its rows must not be read under the header before it.
    Other,
}

#[derive(Clone, Debug)]
pub(super) struct Header {
    pub subject: Subject,
    pub columns: Vec<Column>,
    /// The topic of all rows, where a line above the table names it.
    pub topic: Option<String>,
    /// Where the headings are those of one kind of group.
    pub kind: Option<GroupKind>,
    cut: Cut,
    /// What stands before the first column, such as a container's name in a log.
    prefix: String,
}

#[derive(Clone, Debug)]
enum Cut {
    /// With the character at which the second column begins, if the columns are lined up.
    Spaces(Option<usize>),
    /// `headed` is false for each cell with no heading, such as a spreadsheet's margin or a row's
    /// number.
    Separator { separator: char, headed: Vec<bool> },
}

impl Header {
    pub fn parse(line: &str) -> Option<Self> {
        let upper = Some(line)
            .filter(|line| line.len() <= MAX_HEADER_LENGTH)?
            .to_ascii_uppercase();
        if !["PARTITION", "PID", "HOST", "MEMBER"]
            .iter()
            .any(|word| upper.contains(word))
        {
            return None;
        }
        let separated = SEPARATORS
            .into_iter()
            .find_map(|separator| Self::separated(line, separator));
        let mut header = separated.or_else(|| Self::spaced(line))?;
        header.kind = match header.has(Column::StartOffset) {
            true => Some(GroupKind::Share),
            false => upper.contains("OFFSET-LAG").then_some(GroupKind::Streams),
        };
        Some(header)
    }

    fn spaced(line: &str) -> Option<Self> {
        let (starts, named): (Vec<usize>, Vec<_>) = heading::spaced(line).into_iter().unzip();
        let is_padded = line[*starts.first()?..*starts.get(1)?].contains("  ");
        let second_column = is_padded.then(|| line[..starts[1]].chars().count());
        Self::new(&named, Cut::Spaces(second_column), &line[..starts[0]])
            .filter(|_| is_mostly_known(&named))
    }

    fn separated(line: &str, separator: char) -> Option<Self> {
        let first = line.split(separator).next()?;
        let prefix = first
            .rfind([':', ']', '|'])
            .map_or("", |end| &first[..=end]);
        // Jira doubles the bars of a header.
        let names = line[prefix.len()..].replace("||", "|");
        let cells = split(&names, separator);
        if separator == '\t' && cells.iter().any(|cell| heading::are_several(cell)) {
            return None;
        }
        let names: Vec<String> = cells.into_iter().map(heading::letters).collect();
        let named: Vec<_> = names
            .iter()
            .filter(|name| !name.is_empty())
            .map(|name| Column::named(name))
            .collect();
        let headed = names.iter().map(|name| !name.is_empty()).collect();
        let header = Self::new(&named, Cut::Separator { separator, headed }, prefix)?;
        (header.subject == Subject::Offsets || is_mostly_known(&named)).then_some(header)
    }

    fn new(named: &[Option<Column>], cut: Cut, prefix: &str) -> Option<Self> {
        let known: Vec<Column> = named.iter().flatten().copied().collect();
        let columns: Vec<Column> = named
            .iter()
            .map(|it| it.map_or(Column::Other, |it| it.among(&known)))
            .collect();
        let prefix = prefix
            .trim_end_matches(|c: char| !c.is_alphanumeric() && !"|]:".contains(c))
            .into();
        (known.len() >= 3).then(|| Self {
            subject: subject(&columns),
            columns,
            topic: None,
            kind: None,
            cut,
            prefix,
        })
    }

    /// The columns of Kafka's own tool, for rows whose header was filtered out.
    pub fn assumed(with_group: bool) -> Self {
        use Column::*;
        let all = [
            Group, Topic, Partition, Committed, LogEnd, Lag, ConsumerId, Host, Client,
        ];
        let (columns, cut) = (all[usize::from(!with_group)..].to_vec(), Cut::Spaces(None));
        Self {
            subject: Subject::Offsets,
            columns,
            topic: None,
            kind: None,
            cut,
            prefix: String::new(),
        }
    }

    pub fn has(&self, column: Column) -> bool {
        self.columns.contains(&column)
    }

    pub fn has_separator(&self) -> bool {
        matches!(self.cut, Cut::Separator { .. })
    }

    pub fn separates(&self, line: &str) -> bool {
        matches!(self.cut, Cut::Separator { separator, .. } if line.contains(separator))
    }

    /// Whether the lag can be checked against the two offsets.
    pub fn has_both_offsets(&self) -> bool {
        self.has(Column::Committed) && self.has(Column::LogEnd)
    }

    /// Cells where the row has separators, and otherwise words. An empty cell becomes `-`.
    pub fn cells<'a>(&self, line: &'a str) -> Vec<&'a str> {
        let row = self.without_prefix(line);
        let Cut::Separator { separator, headed } = &self.cut else {
            return self.words(line, row);
        };
        let mut cells = split(row, *separator);
        let needed = headed
            .iter()
            .rposition(|headed| *headed)
            .map_or(0, |last| last + 1);
        while cells.len() > needed && cells.last() == Some(&"-") {
            cells.pop();
        }
        let fits = (needed..=headed.len()).contains(&cells.len());
        // Tabs are also used to line columns up.
        let is_shifted = || {
            cells
                .iter()
                .zip(headed)
                .skip(1)
                .any(|(cell, headed)| !headed && *cell != "-")
        };
        if cells.len() == 1 || *separator == '\t' && (!fits || is_shifted()) {
            return self.words(line, row);
        }
        if fits {
            return cells
                .into_iter()
                .zip(headed)
                .filter(|(_, headed)| **headed)
                .map(|(cell, _)| cell)
                .collect();
        }
        let margin = headed.iter().take_while(|headed| !**headed).count();
        cells.split_off(
            cells
                .iter()
                .take(margin)
                .take_while(|cell| **cell == "-")
                .count(),
        )
    }

    /// Outside a table of offsets, only the alignment shows where a group's name with spaces in it
    /// ends.
    fn words<'a>(&self, line: &'a str, row: &'a str) -> Vec<&'a str> {
        if self.has(Column::Time) {
            return times::words(row);
        }
        let second_column = if let Cut::Spaces(at) = self.cut {
            at
        } else {
            None
        };
        let aligned = second_column
            .filter(|_| self.subject != Subject::Offsets && self.columns[0] == Column::Group);
        let rest = aligned
            .and_then(|at| line.char_indices().nth(at))
            .map(|(at, _)| &line[at..]);
        match rest.and_then(|rest| Some((row.strip_suffix(rest)?, rest))) {
            Some((group, rest))
                if group.ends_with(' ')
                    && !group.trim().contains("  ")
                    && !rest.starts_with(' ') =>
            {
                [group.trim()]
                    .into_iter()
                    .chain(rest.split_whitespace())
                    .collect()
            }
            _ => row.split_whitespace().collect(),
        }
    }

    /// A prefix may hold a time, whose digits differ from line to line.
    fn without_prefix<'a>(&self, line: &'a str) -> &'a str {
        let alike = |(a, b): (u8, u8)| a == b || a.is_ascii_digit() && b.is_ascii_digit();
        line.get(self.prefix.len()..)
            .filter(|_| line.bytes().zip(self.prefix.bytes()).all(alike))
            .unwrap_or(line)
    }
}

fn split(row: &str, separator: char) -> Vec<&str> {
    let mut quoted = false;
    let cells = row.split(|c| {
        quoted ^= c == '"';
        c == separator && !quoted
    });
    cells.map(bare).collect()
}

fn bare(cell: &str) -> &str {
    let cell = cell.trim().trim_matches(['"', '`', '*']).trim();
    if cell.is_empty() { "-" } else { cell }
}

/// A sentence can hold the names of a few columns.
fn is_mostly_known(named: &[Option<Column>]) -> bool {
    named.iter().flatten().count() * 3 >= named.len() * 2
}

fn subject(columns: &[Column]) -> Subject {
    let has = |wanted: &[Column]| wanted.iter().all(|column| columns.contains(column));
    if has(&[Column::Partition, Column::Committed, Column::LogEnd])
        || has(&[Column::Partition, Column::Lag])
    {
        Subject::Offsets
    } else if has(&[Column::Host, Column::Client]) && !has(&[Column::Partition]) {
        Subject::Members
    } else if has(&[Column::State, Column::MemberCount]) {
        Subject::State
    } else {
        Subject::Other
    }
}
