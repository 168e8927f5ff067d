//! A table's header: which columns it has, and how its rows are cut into cells.

/// Longer lines are not tried as headers.
const LONGEST_HEADER: usize = 4096;
const MOST_WORDS_IN_A_NAME: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Column {
    Group,
    Topic,
    Partition,
    Committed,
    LogStart,
    LogEnd,
    Lag,
    /// A number that is of no use here.
    Figure,
    /// Kafka's tool prints `-` when there is none.
    ConsumerId,
    /// rpk and kcl print nothing when there is none.
    MemberId,
    /// Client and host in one, from tools before Kafka 0.10.2.
    Owner,
    Instance,
    Host,
    Client,
    Error,
    State,
    MemberCount,
    /// kafkactl's partition numbers.
    Assigned,
    Other,
}

impl Column {
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "GROUP" | "GROUPID" | "CONSUMERGROUP" => Self::Group,
            "TOPIC" => Self::Topic,
            "PARTITION" | "PID" => Self::Partition,
            "CURRENTOFFSET" | "OFFSET" | "CONSUMEROFFSET" | "COMMITTEDOFFSET" | "GROUPOFFSET" => Self::Committed,
            "LOGSTARTOFFSET" | "OLDESTOFFSET" => Self::LogStart,
            "LOGENDOFFSET" | "LOGSIZE" | "NEWESTOFFSET" | "ENDOFFSET" | "HIGHWATERMARK" => Self::LogEnd,
            "LAG" => Self::Lag,
            "LEADEREPOCH" | "LEAD" | "#PARTITIONS" | "MEMBEREPOCH" => Self::Figure,
            "CONSUMERID" => Self::ConsumerId,
            "MEMBERID" => Self::MemberId,
            "OWNER" => Self::Owner,
            "INSTANCEID" | "GROUPINSTANCEID" => Self::Instance,
            "HOST" | "CLIENTHOST" => Self::Host,
            "CLIENTID" => Self::Client,
            "ERROR" | "LOADERR" => Self::Error,
            "STATE" => Self::State,
            "#MEMBERS" | "MEMBERS" => Self::MemberCount,
            "ASSIGNEDPARTITIONS" => Self::Assigned,
            "COORDINATORID"
            | "COORDINATOR"
            | "ASSIGNMENTSTRATEGY"
            | "ASSIGNMENT"
            | "CURRENTEPOCH"
            | "TARGETEPOCH"
            | "CURRENTASSIGNMENT"
            | "TARGETASSIGNMENT"
            | "GROUPEPOCH"
            | "TARGETASSIGNMENTEPOCH" => Self::Other,
            _ => return None,
        })
    }

    pub fn is_numeric(self) -> bool {
        matches!(self, Self::Partition | Self::Committed | Self::LogStart | Self::LogEnd | Self::Lag | Self::Figure)
    }

    pub fn names_member(self) -> bool {
        matches!(self, Self::ConsumerId | Self::MemberId | Self::Owner)
    }
}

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
    separator: Option<char>,
    /// What stands before the first column, such as a container's name in a log.
    prefix: String,
    /// The character at which the second column begins.
    second_column: Option<usize>,
}

impl Header {
    pub fn parse(line: &str) -> Option<Self> {
        let upper = Some(line).filter(|line| line.len() <= LONGEST_HEADER)?.to_ascii_uppercase();
        if !["PARTITION", "PID", "HOST", "MEMBERS"].iter().any(|word| upper.contains(word)) {
            return None;
        }
        let words = words(&upper);
        let mut named: Vec<(usize, Option<Column>)> = Vec::new();
        let mut rest = words.as_slice();
        while let Some((start, _)) = rest.first() {
            let joined = |count: usize| rest[..count].iter().map(|(_, word)| word.as_str()).collect::<String>();
            let mut counts = (1..=rest.len().min(MOST_WORDS_IN_A_NAME)).rev();
            let found = counts.find_map(|count| Some((count, Column::named(&joined(count))?)));
            if found.is_some() || !named.is_empty() {
                named.push((*start, found.map(|(_, column)| column)));
            }
            rest = &rest[found.map_or(1, |(count, _)| count)..];
        }
        let known = named.iter().filter(|(_, column)| column.is_some()).count();
        if known < 3 || known * 3 < named.len() * 2 {
            return None;
        }
        let (prefix, names) = line.split_at(named[0].0);
        let columns: Vec<Column> = named.iter().map(|(_, column)| column.unwrap_or(Column::Other)).collect();
        Some(Self {
            subject: subject(&columns),
            columns,
            separator: ['|', ',', ';', '\t'].into_iter().find(|separator| names.matches(*separator).count() >= 2),
            prefix: prefix.trim_end_matches(|c: char| !c.is_alphanumeric() && !"|]:".contains(c)).into(),
            second_column: Some(line[..named[1].0].chars().count()),
        })
    }

    /// The columns of Kafka's own tool, for rows whose header was filtered out.
    pub fn assumed(with_group: bool) -> Self {
        use Column::*;
        let all = [Group, Topic, Partition, Committed, LogEnd, Lag, ConsumerId, Host, Client];
        let columns = all[usize::from(!with_group)..].to_vec();
        Self { subject: Subject::Offsets, columns, separator: None, prefix: String::new(), second_column: None }
    }

    pub fn has(&self, column: Column) -> bool {
        self.columns.contains(&column)
    }

    /// Cells where the row has separators, and otherwise words. An empty cell becomes `-`.
    pub fn cells<'a>(&self, line: &'a str) -> Vec<&'a str> {
        let row = self.without_prefix(line);
        let Some(separator) = self.separator.filter(|separator| row.contains(*separator)) else {
            return self.words(line, row);
        };
        let row =
            if separator == '|' { row.trim().strip_suffix('|').unwrap_or(row).trim_start_matches('|') } else { row };
        let mut quoted = false;
        let cells = row.split(|c| {
            quoted ^= c == '"';
            c == separator && !quoted
        });
        let cells: Vec<&str> = cells.map(bare).collect();
        // Tabs are also used to line columns up.
        if separator == '\t' && cells.len() != self.columns.len() { row.split_whitespace().collect() } else { cells }
    }

    /// Outside a table of offsets, only the alignment shows where a group's name with spaces in it ends.
    fn words<'a>(&self, line: &'a str, row: &'a str) -> Vec<&'a str> {
        let aligned =
            self.second_column.filter(|_| self.subject != Subject::Offsets && self.columns[0] == Column::Group);
        let rest = aligned.and_then(|at| line.char_indices().nth(at)).map(|(at, _)| &line[at..]);
        match rest.and_then(|rest| Some((row.strip_suffix(rest)?, rest))) {
            Some((group, rest)) if group.ends_with(' ') && !group.trim().contains("  ") && !rest.starts_with(' ') => {
                [group.trim()].into_iter().chain(rest.split_whitespace()).collect()
            }
            _ => row.split_whitespace().collect(),
        }
    }

    /// A prefix may hold a time, whose digits differ from line to line.
    fn without_prefix<'a>(&self, line: &'a str) -> &'a str {
        let alike = |(a, b): (u8, u8)| a == b || a.is_ascii_digit() && b.is_ascii_digit();
        line.get(self.prefix.len()..).filter(|_| line.bytes().zip(self.prefix.bytes()).all(alike)).unwrap_or(line)
    }
}

fn bare(cell: &str) -> &str {
    let cell = cell.trim().trim_matches(['"', '`', '*']).trim();
    if cell.is_empty() { "-" } else { cell }
}

/// Each word's start, and its letters without what joins them.
fn words(line: &str) -> Vec<(usize, String)> {
    let mut start = 0;
    let mut words = Vec::new();
    for word in line.split([' ', '\t', '|', ',', ';']) {
        let letters: String = word.chars().filter(|c| c.is_alphanumeric() || *c == '#').collect();
        words.extend(Some((start, letters)).filter(|(_, letters)| !letters.is_empty()));
        start += word.len() + 1;
    }
    words
}

fn subject(columns: &[Column]) -> Subject {
    let has = |wanted: &[Column]| wanted.iter().all(|column| columns.contains(column));
    if has(&[Column::Topic, Column::Partition, Column::Committed, Column::LogEnd]) {
        Subject::Offsets
    } else if has(&[Column::Host, Column::Client]) && !has(&[Column::Partition]) {
        Subject::Members
    } else if has(&[Column::State, Column::MemberCount]) {
        Subject::State
    } else {
        Subject::Other
    }
}
