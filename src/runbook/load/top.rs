//! The top level of a runbook file.

use std::path::Path;

use super::Loader;
use super::fields::Fields;
use super::names::Names;
use crate::model::limits::Limits;
use crate::runbook::spec::Type;
use crate::runbook::value::Written;
use crate::runbook::yaml::{Content, Node};
use crate::runbook::{Action, Runbook, Step, check_ticket};

const KEYS: [&str; 9] = [
    "version",
    "name",
    "description",
    "inputs",
    "steps",
    "on_failure",
    "report",
    "limits",
    "tickets",
];
const LIMIT_KEYS: [&str; 7] = [
    "protected_groups",
    "protected_topics",
    "protected_connectors",
    "protected_brokers",
    "max_skipped",
    "second_approver",
    "verified_approver",
];

impl Loader<'_, '_> {
    pub(super) fn top(&mut self, root: &Node) -> Option<Runbook> {
        if root.is_null() {
            return self.fail(
                root.place
                    .problem("the runbook is empty")
                    .help("begin with `version: 1` and `steps:`"),
            );
        }
        let fields = self.fields(root, "a runbook", &KEYS)?;
        match fields.get("version") {
            Some(version) if version.text() == Some("1") => {}
            Some(version) => {
                let problem = version
                    .place
                    .problem("this lagbook reads runbooks of version 1 only");
                return self.fail(problem.help("write `version: 1`, or upgrade lagbook"));
            }
            None => self.report([root
                .place
                .problem("the runbook has no `version`")
                .help("add `version: 1`")]),
        }
        if fields
            .get("steps")
            .is_none_or(|steps| matches!(&steps.content, Content::List(steps) if steps.is_empty()))
        {
            let place = fields
                .entry("steps")
                .map_or(&root.place, |entry| &entry.place);
            self.report([place
                .problem("the runbook has no steps")
                .help("list them under `steps:`")]);
        }
        let (inputs, faulty_inputs) = self.inputs(fields.get("inputs"));
        let mut names = Names::new(&inputs, faulty_inputs);
        let tickets = self.tickets(fields.get("tickets"), &names);
        let [steps, on_failure] =
            self.steps([fields.get("steps"), fields.get("on_failure")], &mut names);
        let mut limits = fields
            .get("limits")
            .and_then(|node| self.limits(node))
            .unwrap_or_default();
        tighten_by_includes(&mut limits, &steps);
        tighten_by_includes(&mut limits, &on_failure);
        let template = fields
            .get("report")
            .and_then(|node| self.template(node, &names));
        Some(Runbook {
            name: self.name(fields),
            description: self.prose(fields.get("description")).unwrap_or_default(),
            template,
            sources: Default::default(),
            doubts: Vec::new(),
            inputs,
            steps,
            on_failure,
            limits,
            tickets,
        })
    }

    fn name(&mut self, fields: Fields) -> String {
        let stem = Path::new(&*self.file())
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        self.prose(fields.get("name")).unwrap_or(stem)
    }

    fn tickets(&mut self, node: Option<&Node>, names: &Names) -> Vec<Written> {
        let nodes = match node.map(|node| &node.content) {
            Some(Content::List(nodes)) => nodes.as_slice(),
            _ => node.map(std::slice::from_ref).unwrap_or_default(),
        };
        for node in nodes {
            let ticket = self.resolved(node, Type::String, names);
            let cause = ticket.and_then(|ticket| check_ticket(ticket.as_str()?).err());
            self.report(cause.map(|cause| node.place.problem(cause)));
        }
        nodes.iter().map(|node| self.written(node)).collect()
    }

    fn limits(&mut self, node: &Node) -> Option<Limits> {
        let fields = self.fields(node, "`limits`", &LIMIT_KEYS)?;
        let max_skipped = fields.get("max_skipped").and_then(|node| {
            let most = self.constant(node, Type::Integer)?;
            most.as_u64()
                .or_else(|| self.fail(node.place.problem("`max_skipped` cannot be negative")))
        });
        Some(Limits {
            protected_groups: self.constant_texts(fields.get("protected_groups")),
            protected_topics: self.constant_texts(fields.get("protected_topics")),
            protected_connectors: self.constant_texts(fields.get("protected_connectors")),
            protected_brokers: (fields.get("protected_brokers"))
                .and_then(|node| self.broker_ids(node))
                .unwrap_or_default(),
            max_skipped,
            second_approver: self.flag(fields.get("second_approver")),
            verified_approver: self.flag(fields.get("verified_approver")),
        })
    }

    fn broker_ids(&mut self, node: &Node) -> Option<Vec<i32>> {
        let ids = self.constant(node, Type::List(&Type::Integer))?;
        let ids = serde_json::from_value(ids).ok();
        ids.or_else(|| self.fail(node.place.problem("one of these is no broker's id")))
    }
}

fn tighten_by_includes(limits: &mut Limits, steps: &[Step]) {
    for step in steps {
        match &step.action {
            Action::Include(included) => tighten(limits, &included.limits),
            Action::Block(block) => {
                tighten_by_includes(limits, &block.steps);
                tighten_by_includes(limits, &block.otherwise);
            }
            Action::Kind(_) | Action::Set => {}
        }
    }
}

fn tighten(limits: &mut Limits, other: &Limits) {
    for (patterns, more) in [
        (&mut limits.protected_groups, &other.protected_groups),
        (&mut limits.protected_topics, &other.protected_topics),
        (
            &mut limits.protected_connectors,
            &other.protected_connectors,
        ),
    ] {
        patterns.extend_from_slice(more);
        patterns.sort_unstable();
        patterns.dedup();
    }
    limits.verified_approver |= other.verified_approver;
    limits.protected_brokers.extend(&other.protected_brokers);
    limits.max_skipped = limits
        .max_skipped
        .into_iter()
        .chain(other.max_skipped)
        .min();
    limits.second_approver |= other.second_approver;
}
