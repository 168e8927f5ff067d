//! Goes through one paste, line by line, and collects what it says.

use std::collections::{HashMap, HashSet};

use super::header::{Column, Header, Subject};
use super::line::{self, Remark};
use super::row::Row;
use super::wrap;
use crate::model::group::GroupState;
use crate::model::partition::TopicPartition;

pub(super) enum Statement {
    About(Option<String>, Fact),
    Problem(String),
}

pub(super) enum Fact {
    /// Said above the table that it goes with.
    Notice(GroupState),
    Summary(Summary),
    /// From a table of its own, before or after the offsets.
    State(GroupState, usize),
    Members(Vec<Row>),
    Offsets(Table),
}

/// The lines above the table of rpk and kcl.
#[derive(Default)]
pub(super) struct Summary {
    pub state: Option<GroupState>,
    pub members: Option<usize>,
    pub total_lag: Option<i64>,
}

/// One group's rows from one run of a tool.
#[derive(Default)]
pub(super) struct Table {
    pub rows: Vec<Row>,
    /// No header means that Kafka's columns were assumed.
    pub header: Option<Header>,
    /// It has a mark such as `...`, or a row whose names are garbled.
    pub shortened: bool,
    seen: HashSet<TopicPartition>,
}

pub(super) fn scan(text: &str) -> Vec<Statement> {
    let mut scanner = Scanner::default();
    let lines: Vec<_> = text.lines().map(line::cleaned).collect();
    for line in wrap::unwrapped(&lines) {
        line::unglued(&line).into_iter().for_each(|line| scanner.line(line));
    }
    scanner.statements
}

#[derive(Default)]
struct Scanner {
    statements: Vec<Statement>,
    header: Option<Header>,
    /// The group that a table with no such column is about.
    named: Option<String>,
    /// For each group, the statement that its rows under this header go to.
    open: HashMap<Option<String>, usize>,
    /// The groups and topics of the rows under this header.
    topics: HashSet<(Option<String>, String)>,
    lacks_first_rows: bool,
}

impl Scanner {
    fn line(&mut self, line: &str) {
        if line.trim().is_empty() || self.row(line) {
            return;
        }
        if let Some(header) = Header::parse(line) {
            self.begin(Some(header));
        } else if let Some(remark) = line::remark(line) {
            self.remark(remark);
        } else {
            self.damaged_row(line);
        }
    }

    fn begin(&mut self, header: Option<Header>) {
        self.open.clear();
        self.topics.clear();
        self.lacks_first_rows = false;
        self.header = header;
        // kafkactl shows that there are no members by a header with no rows.
        if self.header.as_ref().is_some_and(|header| header.has(Column::Assigned)) {
            self.open_fact(self.named.clone(), Fact::Members(Vec::new()));
        }
    }

    /// Whether the line was a row of the table at hand.
    fn row(&mut self, line: &str) -> bool {
        let Some(header) = &self.header else {
            return Row::without_header(line).map(|row| self.offsets(row)).is_some();
        };
        let cells = header.cells(line);
        match header.subject {
            Subject::Offsets => Row::of_offsets(header, &cells).map(|row| self.offsets(row)),
            Subject::Members => Row::of_member(header, &cells).map(|row| self.member(row)),
            Subject::State => Row::of_state(header, &cells).map(|(group, state, count)| {
                self.statements.push(Statement::About(group.or(self.named.clone()), Fact::State(state, count)));
            }),
            Subject::Other => None,
        }
        .is_some()
    }

    /// Prose can have a word and a number in the right places, but not also a known topic or more numbers after them.
    fn damaged_row(&mut self, line: &str) {
        let Some(header) = self.header.as_ref().filter(|header| header.subject == Subject::Offsets) else { return };
        let cells = header.cells(line);
        let Some((id, row)) = Row::damaged(header, &cells).and_then(|row| Some((row.id()?, row))) else {
            return if Row::has_offsets(&cells) {
                self.shorten()
            };
        };
        let group = self.group_of(&row);
        let familiar = self.topics.contains(&(group.clone(), id.topic.clone())) && cells.len() <= header.columns.len();
        let figures = cells.iter().skip_while(|cell| cell.parse::<u32>().is_err());
        let numeric =
            figures.take_while(|cell| cell.starts_with(|c: char| c.is_ascii_digit() || c == '-')).count() >= 3;
        let repeats = self.table(&group).is_some_and(|table| table.seen.contains(&id));
        if !repeats && (familiar || numeric) {
            self.offsets(row);
        }
    }

    /// Marks the table at hand, or the one about to begin, as lacking rows.
    fn shorten(&mut self) {
        match self.statements.last_mut().filter(|_| !self.open.is_empty()) {
            Some(Statement::About(_, Fact::Offsets(table))) => table.shortened = true,
            _ => self.lacks_first_rows = true,
        }
    }

    fn group_of(&self, row: &Row) -> Option<String> {
        row.get(Column::Group).map(str::to_owned).or(self.named.clone())
    }

    fn fact(&mut self, group: &Option<String>) -> Option<&mut Fact> {
        match &mut self.statements[*self.open.get(group)?] {
            Statement::About(_, fact) => Some(fact),
            Statement::Problem(_) => None,
        }
    }

    fn table(&mut self, group: &Option<String>) -> Option<&mut Table> {
        if let Fact::Offsets(table) = self.fact(group)? { Some(table) } else { None }
    }

    fn open_fact(&mut self, group: Option<String>, fact: Fact) {
        self.open.insert(group.clone(), self.statements.len());
        self.statements.push(Statement::About(group, fact));
    }

    fn offsets(&mut self, row: Row) {
        let (group, id) = (self.group_of(&row), row.id());
        self.topics.extend(id.iter().map(|id| (group.clone(), id.topic.clone())));
        // A partition that comes round again begins the next run, as when a loop prints the header only once.
        if self.table(&group).is_none_or(|table| id.as_ref().is_some_and(|id| table.seen.contains(id))) {
            self.open_fact(group.clone(), Fact::Offsets(Table { header: self.header.clone(), ..Table::default() }));
        }
        let lacks_rows = std::mem::take(&mut self.lacks_first_rows);
        if let Some(table) = self.table(&group) {
            table.shortened |= lacks_rows;
            table.seen.extend(id);
            table.rows.push(row);
        }
    }

    fn member(&mut self, row: Row) {
        let group = self.group_of(&row);
        match self.fact(&group) {
            Some(Fact::Members(rows)) => rows.push(row),
            _ => self.open_fact(group, Fact::Members(vec![row])),
        }
    }

    fn remark(&mut self, remark: Remark) {
        let named = self.named.clone();
        match remark {
            Remark::Problem(problem) => self.statements.push(Statement::Problem(problem)),
            Remark::Notice { group, state } => {
                self.named = Some(group);
                self.statements.push(Statement::About(self.named.clone(), Fact::Notice(state)));
            }
            Remark::Command(group) => {
                self.begin(None);
                self.named = group;
            }
            Remark::Group(group) => {
                self.begin(None);
                self.named = Some(group);
            }
            Remark::State(state) => self.summarise(|summary| summary.state = Some(state)),
            Remark::Members(count) => self.summarise(|summary| summary.members = Some(count)),
            Remark::TotalLag(lag) => self.summarise(|summary| summary.total_lag = Some(lag)),
            Remark::GroupError(error) => self.statements.push(Statement::Problem(match named {
                Some(group) => line::absent(&group, &format!("could not be described: {error}")),
                None => format!("The paste says that a command failed: {error}."),
            })),
            Remark::Ellipsis => self.shorten(),
        }
    }

    fn summarise(&mut self, add: impl FnOnce(&mut Summary)) {
        if !matches!(self.statements.last(), Some(Statement::About(group, Fact::Summary(_))) if *group == self.named) {
            self.statements.push(Statement::About(self.named.clone(), Fact::Summary(Summary::default())));
        }
        if let Some(Statement::About(_, Fact::Summary(summary))) = self.statements.last_mut() {
            add(summary);
        }
    }
}
